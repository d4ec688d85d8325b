package decode

import (
	"cmp"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/verdict"
)

// signerOf takes an EIP-7702 authorisation that is not signed yet to be the wallet's.
func signerOf(r *protocol.Reader, authorization verdict.Authorization) common.Address {
	return *cmp.Or(authorization.Signer, &r.Wallet)
}

func (d *decoder) readAuthorization(authorization verdict.Authorization) protocol.Node {
	signer := signerOf(d.Reader, authorization)
	d.Meaning.Controls = append(d.Meaning.Controls, verdict.Control{Account: signer, Kind: verdict.Delegate, Party: authorization.Address})

	n := protocol.Node{Shown: verdict.Call{To: &authorization.Address, Function: "EIP-7702", Trust: verdict.TrustBuiltin}}
	if authorization.Address == (common.Address{}) {
		n.Shown.Intent = "Take an account's code away"
		n.Say("Clear the delegation of %s", d.Name(signer))
	} else {
		n.Shown.Intent = "Give an account a contract's code"
		n.Say("Let the code of %s control the account %s", d.Name(authorization.Address), d.Name(signer))
	}
	n.Show("Account", d.Name(signer))
	n.Show("Delegate", d.Name(authorization.Address))
	if authorization.ChainID == 0 {
		n.Show("Chain", "every chain")
		n.Sentence += ", on every chain"
	} else {
		n.Show("Chain", fmt.Sprint(authorization.ChainID))
	}
	n.Show("Nonce", fmt.Sprint(authorization.Nonce))
	return n
}
