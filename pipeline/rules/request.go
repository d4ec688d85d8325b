package rules

func chainMismatch(f Facts) findings {
	switch signsFor := f.Subject.SignsForChain; {
	case signsFor == nil:
		return nil
	case *signsFor == 0:
		return reject("chain-mismatch", "The transaction names no chain, so anyone could replay it on every chain; build it again with chain id %d.", f.Network.ID)
	default:
		return reject("chain-mismatch", "The request is for %s (%d), but what gets signed is for chain %d; build it again for the chain that you mean.",
			f.Network.Name, f.Network.ID, *signsFor)
	}
}

func senderUnknown(f Facts) findings {
	switch from := f.Subject.From; {
	case from == nil:
		return review("sender-unknown", "The request names no sender, so it could not be simulated; ask again with from.")
	case len(f.Policy.Wallets) > 0 && !f.Policy.Wallets.Has(f.Network.ID, *from):
		return review("sender-unknown", "The sender %s is none of the guarded wallets on %s; if it is yours, add it to wallets in the config.", from, f.Network.Name)
	default:
		return nil
	}
}
