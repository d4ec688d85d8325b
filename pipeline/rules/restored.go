package rules

// heldAfterRestore stops every request while the ledger may lack what was authorised after its backup.
// What the operator has approved since the restore goes through the gate.
func heldAfterRestore(f Facts) findings {
	if f.BackupEnd == nil || !f.Source.Asks() {
		return nil
	}
	if f.Cover != nil && f.Cover.Seq > *f.BackupEnd {
		return nil
	}
	return storeRestored.review("The guard was restored from a backup, so its budgets may lack what was allowed after that; " +
		"the operator can approve this request, or let all requests pass again with clearwatch proceed.")
}
