package chain

import (
	"bytes"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// rememberedCodes is the number of addresses whose code a client keeps from block to block.
const rememberedCodes = 512

// Code is what an account runs, with its hash.
type Code struct {
	Bytes []byte
	Hash  common.Hash
}

// LastCode returns the code that an address had when it was last seen, at whichever block.
func (c *Client) LastCode(address common.Address) (_ Code, wasSeen bool) { return c.codes.Get(address) }

// rememberCode returns the copy that is kept, so that all blocks share one, and it is hashed only once.
func (c *Client) rememberCode(address common.Address, code []byte) Code {
	last, wasSeen := c.codes.Get(address)
	if wasSeen && bytes.Equal(last.Bytes, code) {
		return last
	}
	kept := Code{Bytes: bytes.Clone(code), Hash: crypto.Keccak256Hash(code)}
	c.codes.Add(address, kept)
	return kept
}
