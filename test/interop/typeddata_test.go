//go:build interop

package interop

import (
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// These are EIP-712 types, as the standard encodes them.
const (
	permitStruct           = "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)"
	permitTransferStruct   = "PermitTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline)"
	tokenPermissionsStruct = "TokenPermissions(address token,uint256 amount)"

	paymentStruct = "TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"
	safeTxStruct  = "SafeTx(address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,uint256 baseGas,uint256 gasPrice," +
		"address gasToken,address refundReceiver,uint256 nonce)"
)

var seaportStructs = []string{
	"OrderComponents(address offerer,address zone,OfferItem[] offer,ConsiderationItem[] consideration,uint8 orderType," +
		"uint256 startTime,uint256 endTime,bytes32 zoneHash,uint256 salt,bytes32 conduitKey,uint256 counter)",
	"OfferItem(uint8 itemType,address token,uint256 identifierOrCriteria,uint256 startAmount,uint256 endAmount)",
	"ConsiderationItem(uint8 itemType,address token,uint256 identifierOrCriteria,uint256 startAmount,uint256 endAmount,address recipient)",
}

// typedData builds an EIP-712 request. Each type is written as the standard
// encodes it, and the first is the primary one.
func typedData(domain, message object, structs ...string) object {
	types := map[string][]object{}
	for _, field := range [][2]string{{"name", "string"}, {"version", "string"}, {"chainId", "uint256"}, {"verifyingContract", "address"}} {
		if domain[field[0]] != nil {
			types["EIP712Domain"] = append(types["EIP712Domain"], object{"name": field[0], "type": field[1]})
		}
	}
	for _, definition := range structs {
		name, fields, _ := strings.Cut(strings.TrimSuffix(definition, ")"), "(")
		for field := range strings.SplitSeq(fields, ",") {
			fieldType, fieldName, _ := strings.Cut(field, " ")
			types[name] = append(types[name], object{"name": fieldName, "type": fieldType})
		}
	}
	primary, _, _ := strings.Cut(structs[0], "(")
	return object{"types": types, "primaryType": primary, "domain": domain, "message": message}
}

// proposeSigning asks to sign typed data. The relayer then sends what use makes of the signature.
func (w eoa) proposeSigning(data object, use func(signature hexutil.Bytes) gt.Tx) proposal {
	hash := viem[common.Hash](w.m, "hashTypedData", data)
	request := object{"chainId": 1, "from": w.Address, "typedData": data}
	return proposal{wallet: w.Address, request: request, digest: hash, execute: func() *big.Int {
		return w.m.relayed(use(sign(w.Account, hash)))
	}}
}

// submission makes the call that uses a signature.
type submission = func(signature hexutil.Bytes) gt.Tx

// signedPermit returns an ERC-2612 permit over the wallet's USDC, and the means to submit it.
func (w eoa) signedPermit(spender common.Address, amount, nonce *big.Int, deadline uint64) (object, submission) {
	message := object{"owner": w.Address, "spender": spender, "value": amount.String(), "nonce": nonce, "deadline": deadline}
	submit := withVRS(usdc, "permit(address,address,uint256,uint256,uint8,bytes32,bytes32)", w.Address, spender, amount, deadline)
	return typedData(usdcDomain, message, permitStruct), submit
}

// signedPayment returns an EIP-3009 authorisation over the wallet's USDC, and the means to settle it.
func (w eoa) signedPayment(to common.Address, amount *big.Int, after, before uint64, nonce common.Hash) (object, submission) {
	const function = "transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,uint8,bytes32,bytes32)"
	message := object{"from": w.Address, "to": to, "value": amount.String(), "validAfter": after, "validBefore": before, "nonce": nonce}
	settle := withVRS(usdc, function, w.Address, to, amount, after, before, nonce)
	return typedData(usdcDomain, message, paymentStruct), settle
}

// permit2Transfer lets a spender take an amount of USDC once.
func permit2Transfer(spender common.Address, amount *big.Int, nonce int, deadline uint64) object {
	return typedData(permit2Domain, permit2TransferMessage(spender, amount, nonce, deadline), permitTransferStruct, tokenPermissionsStruct)
}

func permit2TransferMessage(spender common.Address, amount *big.Int, nonce int, deadline uint64) object {
	return object{"permitted": object{"token": usdc, "amount": amount.String()}, "spender": spender, "nonce": nonce, "deadline": deadline}
}

// seaportPayment is an item of a Seaport order's consideration that pays in the coin.
func seaportPayment(recipient, wei any) object {
	return object{"itemType": 0, "token": native, "identifierOrCriteria": 0, "startAmount": wei, "endAmount": wei, "recipient": recipient}
}
