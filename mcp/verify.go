package mcp

import (
	"context"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/proof"
)

func (g Guard) verifyProof(_ context.Context, input json.RawMessage) (json.RawMessage, error) {
	document, did, err := request.ParseProofCheck(input)
	if err != nil {
		return nil, err
	}
	doc, err := proof.Open(document, proof.Expect{DID: did})
	// Anyone can sign a verdict with a key of their own, and an agent that sees
	// "valid" will act on it. A bare proof says nothing to act on.
	if err == nil && did == "" && doc.Kind != proof.Bare {
		doc, err = proof.Open(document, proof.Expect{DID: g.Identity.DID()})
	}
	isOurs := err == nil && doc.Proof.Meta.DID == g.Identity.DID()
	return json.Marshal(struct {
		proof.Report
		Ours bool `json:"signedByThisGuard"`
	}{Report: proof.NewReport(doc, err, g.Service.Now()), Ours: isOurs})
}
