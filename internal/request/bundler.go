package request

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
)

// Operation is a user operation on its way to a bundler.
type Operation struct {
	userop.Op
	// Signature is nil if none is given.
	Signature []byte
}

// ParseSignedOperation reads the two parameters of eth_sendUserOperation. Its errors are of type *Error.
func ParseSignedOperation(operation, entryPoint jsontext.Value, network *chain.Network) (Operation, error) {
	params := operationParams(operation, entryPoint)
	obj := params.child(firstParam)
	if !obj.has("signature") {
		obj.failf("signature", "it is missing")
	}
	parsed := readBundlerOperation(params, obj, network)
	// Another account's authorisation would leave with the operation, although no rule looks at it.
	if carried := parsed.Authorization; carried != nil && (carried.Signer == nil || *carried.Signer != parsed.Sender) {
		obj.failf("eip7702Auth", "it is not signed by the operation's sender")
	}
	return parsed, params.err()
}

// ParseDraftOperation reads the first two parameters of an estimate, or of a question to a paymaster.
// Gas limits and fees that are left out are zero. An authorisation is read without its signature, which may be a placeholder.
func ParseDraftOperation(operation, entryPoint jsontext.Value, network *chain.Network) (Operation, error) {
	params := operationParams(operation, entryPoint)
	obj := params.child(firstParam)
	if params.err() != nil {
		return Operation{}, params.err()
	}
	obj.defaultToZero("preVerificationGas")
	if !obj.has("accountGasLimits") {
		obj.defaultToZero("verificationGasLimit", "callGasLimit")
	}
	if !obj.has("gasFees") {
		obj.defaultToZero("maxPriorityFeePerGas", "maxFeePerGas")
	}
	if name, ok := obj.find("eip7702Auth", "authorization"); ok {
		authorization := obj.child(name)
		authorization.drop("r", "s", "v", "yParity")
		// What has been read as JSON always encodes.
		obj.members[name], _ = json.Marshal(authorization.members)
	}
	parsed := readBundlerOperation(params, obj, network)
	return parsed, params.err()
}

func operationParams(operation, entryPoint jsontext.Value) *object {
	return &object{members: map[string]jsontext.Value{firstParam: operation, secondParam: entryPoint}, firstErr: new(error)}
}

func (o *object) defaultToZero(names ...string) {
	for _, name := range names {
		if !o.has(name) {
			o.members[name] = jsontext.Value("0")
		}
	}
}

func readBundlerOperation(params, obj *object, network *chain.Network) Operation {
	entryPoint := required(params, asAddress, secondParam)
	version := userop.VersionAt(network, entryPoint)
	if version == "" {
		params.failf(secondParam, "%s is none of the EntryPoints that are known on %s", entryPoint, network.Name)
	}
	signature := orZero(optional(obj, asBytes, "signature"))
	op := userop.Op{UserOperation: readOperation(obj, entryPoint), Version: version}
	if !op.IsUnpackable() {
		obj.failf("paymasterAndData", "it is too short to hold the paymaster's gas limits")
	}
	return Operation{Op: op, Signature: signature}
}
