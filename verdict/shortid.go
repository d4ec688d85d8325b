package verdict

// ShortIDLength is the length of a shortened id, and the least of an id that a command takes.
const ShortIDLength = 8

// ShortID returns the end of an id. Its start is often a time, which all the ids of one minute have in common.
func ShortID(id string) string { return id[max(0, len(id)-ShortIDLength):] }
