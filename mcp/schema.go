package mcp

import (
	"fmt"
	"strings"
)

// The tools' schemas keep to the part of JSON Schema that every model's API takes. Gemini's clients refuse the whole list
// of tools over one property with two types, one object with no properties or one array with no items.
//
// So a schema names one way to give a value, and the parser takes the others too. What has no fixed members, such as typed
// data, is a string of JSON. An object lists all its members, because some clients drop those that it does not.

// noInput stands in a tool that takes nothing. Some clients refuse empty properties, and others their absence.
const noInput = `"unused": {"type": "string"}`

const chainProperty = `"chainId": {"type": "integer"}`

var (
	authorizationProperties = chainProperty + "," + stringProperties("address nonce r s yParity")

	userOperationProperties = stringProperties(`sender nonce callData factory factoryData initCode
		callGasLimit verificationGasLimit accountGasLimits preVerificationGas maxFeePerGas maxPriorityFeePerGas gasFees
		paymaster paymasterVerificationGasLimit paymasterPostOpGasLimit paymasterData paymasterSignature paymasterAndData`) +
		`, "eip7702Auth": ` + objectOf(authorizationProperties)

	safeTxProperties = stringProperties("to value data operation safeTxGas baseGas gasPrice gasToken refundReceiver nonce")

	x402Properties = stringProperties("url quote purchase")

	expectProperties = `"out": ` + arrayOf(stringProperties("asset max to")) +
		`, "in": ` + arrayOf(stringProperties("asset min")) +
		`, "approvals": ` + arrayOf(stringProperties("asset spender max"))
)

// stringProperties writes a property of type string for each of the names, which are parted by white space.
func stringProperties(names string) string {
	var properties []string
	for name := range strings.FieldsSeq(names) {
		properties = append(properties, fmt.Sprintf(`%q: {"type": "string"}`, name))
	}
	return strings.Join(properties, ",")
}

func objectOf(properties string) string {
	return `{"type": "object", "properties": {` + properties + `}}`
}

// arrayOf writes the schema of an array of objects.
func arrayOf(properties string) string {
	return `{"type": "array", "items": ` + objectOf(properties) + `}`
}

// described adds a description to a schema.
func described(description, schema string) string {
	return fmt.Sprintf(`{"description": %q, %s`, description, strings.TrimPrefix(schema, "{"))
}
