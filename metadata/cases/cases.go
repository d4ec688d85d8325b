// Package cases runs the test files of the public ERC-7730 registry: each case
// is a transaction or a message, with the rendering that it should have.
//
// A case sees only what its file provides. No chain is asked.
package cases

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/metadata"
)

// Status is how a case ended.
type Status string

// The statuses.
const (
	// Pass means that the case was rendered as expected.
	Pass Status = "pass"
	// Fail means that it was rendered, but not as expected.
	Fail Status = "fail"
	// Error means that it could not be rendered.
	Error Status = "error"
)

// Result is the outcome of one case.
type Result struct {
	File        string    `json:"file"` // from the root of the checkout
	Description string    `json:"description"`
	Status      Status    `json:"status"`
	Rendered    *Rendered `json:"rendered"`          // nil after an error
	Message     string    `json:"message,omitempty"` // the error, or the first difference
}

// Case is a transaction or a message, and its expected rendering.
type Case struct {
	File        string          `json:"-"`
	Description string          `json:"description"`
	RawTx       hexutil.Bytes   `json:"rawTx"`
	From        *common.Address `json:"from"`
	TypedData   jsontext.Value  `json:"data"`
	Expected    Rendered        `json:"expected"`

	suite *suite
	err   error // why the case cannot run
}

// suite is what the cases of one file share.
type suite struct {
	subject  *metadata.Library // the descriptor under test, alone
	checkout *metadata.Library // for embedded calls
	provider provider
}

// Run runs the cases under a path: a registry checkout, one of its folders, or
// one file. Finding none is an error.
func Run(path string) ([]Result, error) {
	found, err := Load(path)
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(found))
	for i, c := range found {
		results[i] = c.Run()
	}
	return results, nil
}

// Run renders the case, and compares that with what is expected.
func (c *Case) Run() Result {
	result := Result{File: c.File, Description: c.Description, Status: Pass}
	rendering, err := c.render()
	if err != nil {
		result.Status = Error
		result.Message = err.Error()
		return result
	}
	result.Rendered = Flatten(&rendering)
	result.Message = result.Rendered.Difference(&c.Expected)
	if result.Message != "" {
		result.Status = Fail
	}
	return result
}
