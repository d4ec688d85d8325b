package mcp

var kaiSignTools = []tool{{
	name: "verify_contract_metadata", run: Guard.verifyContract,
	description: "Say whether the descriptor that this guard has for a contract is the very file that is attested on chain.",
	properties: `
		"contractAddress": {"type": "string"},
		"chainId": {"type": ["integer", "string"]}`,
}}
