//go:build !unix

package doctor

func (e *exam) secrets() []Check {
	return trouble(Warning, "modes", "who can read the home is not checked on this system", "make sure that the agent cannot read operator.token")
}
