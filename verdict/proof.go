package verdict

// Proof is a KYA-OS proof: a compact JWS, and its claims in readable form.
type Proof struct {
	JWS  string    `json:"jws"`
	Meta ProofMeta `json:"meta"`
}

// ProofMeta holds every claim that KYA-OS lets a proof sign.
type ProofMeta struct {
	DID         string `json:"did"`
	KID         string `json:"kid"`
	Timestamp   int64  `json:"ts"`
	Nonce       string `json:"nonce"`
	Audience    string `json:"audience"`
	SessionID   string `json:"sessionId"`
	RequestHash string `json:"requestHash"`
	OptionalClaims
}

// OptionalClaims are signed under their own names, where present.
type OptionalClaims struct {
	ResponseHash          string `json:"responseHash,omitempty"`
	ScopeID               string `json:"scopeId,omitempty"`
	DelegationRef         string `json:"delegationRef,omitempty"`
	DelegationChainDigest string `json:"delegationChainDigest,omitempty"`
	ClientDID             string `json:"clientDid,omitempty"`
	Outcome               string `json:"outcome,omitempty"`
	Reason                string `json:"reason,omitempty"`
	Profile               string `json:"prf,omitempty"`
}
