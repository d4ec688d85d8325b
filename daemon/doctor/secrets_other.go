//go:build !unix

package doctor

func (c *checker) checkSecrets() []Check {
	detail := "who can read the home is not checked on this system"
	return problem(Warning, "modes", detail, "make sure that the agent cannot read operator.token")
}
