# The daemon serves this as JSON, after it has added the schemas of its answers from their Go types (see openapi.go).
openapi: 3.1.0
info:
  title: clearwatch
  version: "1"
  description: >-
    Ask before a wallet signs, and read what was decided. Sign only on a verdict whose proof is from the DID that you
    pinned, whose `authorises` is true, which has not expired, and which names your chain, your signer and the hash that
    you computed yourself. Answers may gain members, so verify a proof over the JSON as it arrived.
servers:
  - url: /
security: [{agentToken: []}, {subscriberToken: []}, {operatorToken: []}]

paths:
  /v1/check:
    post:
      operationId: check
      summary: Judge a request
      security: &agents [{agentToken: []}, {operatorToken: []}]
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/DefaultChain"
        - $ref: "#/components/parameters/DefaultWallet"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CheckRequest"}
            examples:
              payment:
                value:
                  chainId: 1
                  from: &wallet "0x1111111111111111111111111111111111111111"
                  to: &payee "0x2222222222222222222222222222222222222222"
                  value: "1000000000000000"
                  note: invoice 17
                  expect: {out: [{asset: native, max: "0.001", to: *payee}]}
                  willRetry: true
              dryRunWithFees:
                value:
                  {chainId: 1, from: *wallet, to: *payee, data: "0x", type: 2, nonce: 0, gas: 30000, maxFeePerGas: "2000000000",
                   maxPriorityFeePerGas: "1", accessList: [{address: *payee, storageKeys: []}], dryRun: true}
              legacyFee:
                value: {chainId: 1, from: *wallet, to: *payee, gasPrice: "2000000000"}
              withAuthorizations:
                value: {chainId: 1, from: *wallet, to: *wallet, authorizationList: [{chainId: 1, address: *payee, nonce: 1}]}
              withBlobs:
                value:
                  chainId: 1
                  from: *wallet
                  to: *payee
                  maxFeePerBlobGas: "1"
                  blobVersionedHashes: ["0x0100000000000000000000000000000000000000000000000000000000000000"]
              serialized:
                value: {chainId: 1, from: *wallet, rawTx: "0x02e301800184773594008252089422222222222222222222222222222222222222220180c0"}
              batch:
                value: {chainId: 1, from: *wallet, calls: [{to: *payee, value: "1"}, {to: *payee, value: "2", data: "0x"}]}
              message:
                value: {chainId: 1, from: *wallet, message: Hello}
              authorization:
                value: {chainId: 1, from: *wallet, authorization: {chainId: 1, address: *payee, nonce: 0}}
              x402Payment:
                value:
                  chainId: 1
                  from: *wallet
                  typedData:
                    types:
                      TransferWithAuthorization:
                        - {name: from, type: address}
                        - {name: to, type: address}
                        - {name: value, type: uint256}
                        - {name: validAfter, type: uint256}
                        - {name: validBefore, type: uint256}
                        - {name: nonce, type: bytes32}
                    primaryType: TransferWithAuthorization
                    domain: {name: USD Coin, version: "2", chainId: 1, verifyingContract: &usdc "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"}
                    message:
                      {from: *wallet, to: *payee, value: "1000", validAfter: "0", validBefore: "1900000000",
                       nonce: &word "0x3333333333333333333333333333333333333333333333333333333333333333"}
                  x402:
                    url: https://api.example.com/weather
                    purchase: forecast-17
                    quote:
                      x402Version: 2
                      accepts: [{scheme: exact, network: "eip155:1", asset: *usdc, amount: "1000", payTo: *payee, maxTimeoutSeconds: 60}]
              userOperation:
                value:
                  chainId: 1
                  entryPoint: "0x0000000071727De22E5E9d8BAf0edAc6f37da032"
                  userOperation:
                    {sender: *wallet, nonce: "0x0", callData: "0x", callGasLimit: "0x186a0", verificationGasLimit: "0x186a0",
                     preVerificationGas: "0xc350", maxFeePerGas: "0x77359400", maxPriorityFeePerGas: "0x1"}
              safeTransaction:
                value: {chainId: 1, safe: *wallet, safeTx: {to: *payee, value: "1", nonce: 0}, safeTxHash: *word}
              walletCall:
                value: {chainId: 1, method: personal_sign, params: ["0x48656c6c6f", *wallet]}
              textOfAFile:
                value: {chainId: 1, from: *wallet, payload: '{"tx": {"to": "0x2222222222222222222222222222222222222222", "value": 1}}'}
      responses:
        "200": &verdict {$ref: "#/components/responses/Verdict"}
        default: &error {$ref: "#/components/responses/Error"}

  /v1/verdicts:
    get:
      operationId: listVerdicts
      summary: List verdicts, newest first
      parameters: &verdictFilters
        - $ref: "#/components/parameters/Wallet"
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Chain"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - {name: decision, in: query, schema: {$ref: "#/components/schemas/Verdict/properties/decision"}, example: review}
        - {name: source, in: query, schema: {$ref: "#/components/schemas/Verdict/properties/source"}, example: intent}
        - {name: finding, in: query, description: A finding's code., schema: {type: string}, example: spend-limit}
        - name: txHash
          in: query
          description: The hash of a signed request, or of a transaction that was seen for a verdict.
          schema: {$ref: "#/components/schemas/Hash"}
          example: *word
        - name: counterparty
          in: query
          description: An address, or the config's name for one, that the wallet pays, is paid by, allows or calls.
          schema: {type: string}
          example: *payee
        - {name: state, in: query, schema: {$ref: "#/components/schemas/VerdictState/properties/present"}, example: mined}
      responses: &verdictPage
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: "#/components/schemas/VerdictPage"}}}
        default: *error

  /v1/reviews:
    get:
      operationId: listReviews
      summary: List the requests that wait for the operator, newest first
      description: Repeats of one request are one item, which is the review that was last asked about or waited for.
      parameters: *verdictFilters
      responses: *verdictPage

  /v1/verdicts/{id}:
    get:
      operationId: getVerdict
      summary: Read a verdict, wait for its outcome, or read its state
      parameters:
        - &id {$ref: "#/components/parameters/ID"}
        - name: wait
          in: query
          description: >-
            Return the newest verdict on the request, and wait up to this many seconds while that is a review.
            A wait lasts at most 50 seconds.
          schema: {type: integer, minimum: 0}
          example: 0
        - name: state
          in: query
          description: Return what has become of the verdict, which is not signed. It cannot go with `wait`.
          schema: {type: boolean}
          example: true
      responses:
        "200":
          description: The verdict or, with `state`, its state.
          content:
            application/json:
              schema:
                oneOf: [{$ref: "#/components/schemas/Verdict"}, {$ref: "#/components/schemas/VerdictState"}]
        default: *error

  /v1/verdicts/{id}/approve:
    post:
      operationId: approve
      summary: Approve a review
      description: The request is judged again, and the answer supersedes the review. A new finding or worse effects stop the approval.
      security: &operator [{operatorToken: []}]
      parameters: [*id, {$ref: "#/components/parameters/IdempotencyKey"}]
      responses: {"200": *verdict, default: *error}

  /v1/verdicts/{id}/deny:
    post:
      operationId: deny
      summary: Deny a review
      security: *operator
      parameters: [*id, {$ref: "#/components/parameters/IdempotencyKey"}]
      responses: {"200": *verdict, default: *error}

  /v1/verdicts/{id}/revoke:
    post:
      operationId: revoke
      summary: Take back an authorisation that has not been used
      description: Its budget is freed if the gate or the signer vouches that nothing was signed. Otherwise the answer has `reserved`.
      security: *operator
      parameters:
        - *id
        - name: unsigned
          in: query
          description: The operator's word that nothing was signed, which frees the budget in any case.
          schema: {type: boolean}
          example: true
      responses:
        "200":
          description: The verdict's state.
          content: {application/json: {schema: {$ref: "#/components/schemas/VerdictState"}}}
        default: *error

  /v1/alerts:
    get:
      operationId: listAlerts
      summary: List alerts, newest first
      parameters:
        - $ref: "#/components/parameters/Wallet"
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Chain"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - {name: severity, in: query, schema: {$ref: "#/components/schemas/Alert/properties/severity"}, example: critical}
        - {name: code, in: query, schema: {type: string}, example: watcher-blind}
        - {name: open, in: query, description: Only those that are neither acknowledged nor resolved., schema: {type: boolean}, example: true}
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: "#/components/schemas/AlertPage"}}}
        default: *error

  /v1/alerts/ack:
    post:
      operationId: acknowledgeAlerts
      summary: Acknowledge alerts
      description: If any id is unknown, the status is 404 and none is acknowledged.
      security: *operator
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [ids], properties: {ids: {type: array, minItems: 1, maxItems: 200, items: {type: string}}}}
      responses:
        "200":
          description: The alerts, as they are now listed.
          content: {application/json: {schema: {$ref: "#/components/schemas/AlertPage"}}}
        default: *error

  /v1/pause:
    post:
      operationId: pause
      summary: Stop all wallets, or one
      description: Their requests are rejected as `paused`, unless they only lower an allowance. Their unused authorisations end.
      security: *operator
      requestBody: &walletOrAll
        content:
          application/json:
            schema:
              type: object
              properties:
                wallet: {type: string, description: A wallet's name or address. Leave it out for all.}
      responses: &pauses
        "200":
          description: The pauses that are now in force.
          content: {application/json: {schema: {$ref: "#/components/schemas/PauseState"}}}
        default: *error

  /v1/resume:
    post:
      operationId: resume
      summary: Lift every pause, or let one wallet go on
      security: *operator
      requestBody: *walletOrAll
      responses: *pauses

  /v1/budgets:
    get:
      operationId: getBudgets
      summary: Read what is spent, reserved and left of each budget, in whole tokens or dollars
      parameters:
        - $ref: "#/components/parameters/Wallet"
      responses:
        "200":
          description: The budgets. A request must fit every one that it touches.
          content: {application/json: {schema: {$ref: "#/components/schemas/Budgets"}}}
        default: *error

  /v1/allowances:
    get:
      operationId: getAllowances
      summary: List what others can take from the wallets without asking
      description: Each call searches older logs for up to 5 seconds. Ask again while a search is neither complete nor has a problem.
      parameters:
        - $ref: "#/components/parameters/Wallet"
      responses:
        "200":
          description: The live allowances, and how far back each chain has been searched.
          content: {application/json: {schema: {$ref: "#/components/schemas/Allowances"}}}
        default: *error

  /v1/spending:
    get:
      operationId: getSpending
      summary: Read what really left and arrived, by default in the last 30 days
      parameters:
        - $ref: "#/components/parameters/Wallet"
        - $ref: "#/components/parameters/Chain"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - {name: agent, in: query, description: Only what this agent asked for., schema: {type: string}, example: agent}
        - name: by
          in: query
          description: Which of `day`, `wallet`, `agent` and `counterparty` to tell apart. The default is all four.
          schema: {type: string}
          example: wallet,day
      responses:
        "200":
          description: The sums, and the periods that were not watched.
          content: {application/json: {schema: {$ref: "#/components/schemas/Spending"}}}
        default: *error

  /v1/status:
    get:
      operationId: getStatus
      summary: Read the identity, chains, watchers, wallets and counts
      responses:
        "200":
          description: The status.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: *error

  /v1/audit:
    get:
      operationId: audit
      summary: Check the whole log, and recompute the ledger
      security: *operator
      parameters:
        - name: did
          in: query
          description: The signer to expect. The default is the daemon's own identity.
          schema: {type: string}
          example: did:key:z6MkiTBz1ymuepAQ4HEHYSF1H8quG5GLVVQR3djdX3mDooWp
      responses:
        "200":
          description: The result, whether the log is whole or broken.
          content: {application/json: {schema: {$ref: "#/components/schemas/Audit"}}}
        default: *error

  /v1/backup:
    get:
      operationId: backUp
      summary: Download a backup of the store
      security: *operator
      responses:
        "200":
          description: The file that `clearwatch restore` takes.
          content: {application/gzip: {}}
        default: *error

  /v1/proceed:
    post:
      operationId: proceed
      summary: Let requests pass again after a restore
      description: The status is 409 until the watchers have caught up.
      security: *operator
      responses:
        "200":
          description: Requests may pass.
          content: {application/json: {schema: {type: object, required: [ok], properties: {ok: {type: boolean}}}}}
        default: *error

  /v1/metadata/reverify:
    post:
      operationId: reverify
      summary: Re-verify the contracts and descriptors that verdicts rely on
      security: *operator
      responses:
        "200":
          description: What was found.
          content: {application/json: {schema: {$ref: "#/components/schemas/ReverifyReport"}}}
        default: *error

  /v1/config/trust:
    post:
      operationId: trust
      summary: Add an address to trusted in the config, and put that in force
      security: *operator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [address]
              additionalProperties: false
              properties:
                address: {type: string}
                name: {type: string}
                wallet: {type: string, description: A wallet's name or address. The default is every wallet.}
                chain: {type: string, description: A chain's name or id. The default is every chain.}
                remove: {type: boolean}
      responses:
        "200": &configReport
          description: What has changed, and what still takes a restart.
          content: {application/json: {schema: {$ref: "#/components/schemas/ConfigReport"}}}
        default: *error

  /v1/config/block:
    post:
      operationId: block
      summary: Add an address to blocked in the config, and put that in force
      security: *operator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [address]
              additionalProperties: false
              properties: {address: {type: string}, remove: {type: boolean}}
      responses: {"200": *configReport, default: *error}

  /v1/config/limit:
    post:
      operationId: limit
      summary: Set one bound of a wallet's limit in the config, and put that in force
      security: *operator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [wallet, asset, amount]
              additionalProperties: false
              properties:
                wallet: {type: string}
                asset: {type: string, description: "usd, native, a symbol or an address."}
                amount: {type: string, description: In whole tokens or dollars.}
                bound: {type: string, enum: [per_day, per_request, per_week, hard_cap], default: per_day}
      responses: {"200": *configReport, default: *error}

  /v1/config/reload:
    post:
      operationId: reload
      summary: Put the config file in force, as far as that needs no restart
      security: *operator
      responses: {"200": *configReport, default: *error}

  /v1/verdicts/{id}/remember:
    get:
      operationId: planRemember
      summary: Show the narrowest trust that would answer a review
      security: *operator
      parameters: [*id]
      responses:
        "200":
          description: What would be added to the config.
          content: {application/json: {schema: {$ref: "#/components/schemas/TrustPlan"}}}
        default: *error
    post:
      operationId: approveAndRemember
      summary: Approve a review, and add that trust if the answer is safe
      security: *operator
      parameters: [*id, {$ref: "#/components/parameters/IdempotencyKey"}]
      responses: {"200": *verdict, default: *error}

  /v1/metadata/accept:
    post:
      operationId: acceptChange
      summary: Accept a contract's reported upgrade
      security: *operator
      parameters: [{$ref: "#/components/parameters/DefaultChain"}]
      requestBody: {$ref: "#/components/requestBodies/AddressOnChain"}
      responses:
        "200":
          description: The changes that were accepted, in words.
          content: {application/json: {schema: {type: array, items: {type: string}}}}
        default: *error

  /v1/agents:
    get:
      operationId: listAgents
      summary: List the agents and their wallets
      description: An agent with no wallets may ask and read for all.
      security: *operator
      responses:
        "200":
          description: All agents, the revoked ones included.
          content: {application/json: {schema: {$ref: "#/components/schemas/AgentList"}}}
        default: *error
    post:
      operationId: addAgent
      summary: Add an agent that may ask and read only for some wallets
      description: The status is 409 if an agent of that name has a token.
      security: *operator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, wallets]
              properties:
                name: &agentName {type: string, pattern: "^[a-z0-9][a-z0-9_-]{0,31}$"}
                wallets: {type: array, items: {type: string}, description: "Addresses, or names from the config."}
      responses:
        "200": &agentWithToken
          description: The agent and its new token, which cannot be shown again.
          content: {application/json: {schema: {$ref: "#/components/schemas/AgentWithToken"}}}
        default: *error

  /v1/agents/{name}/rotate:
    post:
      operationId: rotateAgent
      summary: Give an agent a new token, and end its old one
      security: *operator
      parameters: [&agent {name: name, in: path, required: true, schema: *agentName}]
      responses: {"200": *agentWithToken, default: *error}

  /v1/agents/{name}/revoke:
    post:
      operationId: revokeAgent
      summary: End an agent's token
      security: *operator
      parameters: [*agent]
      responses:
        "200":
          description: The agent.
          content: {application/json: {schema: {$ref: "#/components/schemas/Agent"}}}
        default: *error

  /v1/delegations:
    get:
      operationId: listDelegations
      summary: List the unexpired requests and grants for protected tools
      security: *operator
      responses:
        "200":
          description: The requests and grants.
          content: {application/json: {schema: {$ref: "#/components/schemas/Delegations"}}}
        default: *error
    post:
      operationId: grantDelegation
      summary: Consent to a request, or issue a credential to a holder
      security: *operator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Consent"}}}
      responses:
        "200": &grant
          description: The grant.
          content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}
        default: *error

  /v1/delegations/{id}/deny:
    post:
      operationId: denyDelegation
      summary: Refuse a request for a protected tool
      security: *operator
      parameters: [*id]
      responses:
        "200":
          description: The request.
          content: {application/json: {schema: {$ref: "#/components/schemas/DelegationRequest"}}}
        default: *error

  /v1/delegations/{id}/revoke:
    post:
      operationId: revokeDelegation
      summary: End a grant, and all that derive from it
      security: *operator
      parameters: [*id]
      responses: {"200": *grant, default: *error}

  /v1/delegations/unwatch:
    post:
      operationId: unwatch
      summary: Stop watching an address that an agent added
      security: *operator
      parameters: [{$ref: "#/components/parameters/DefaultChain"}]
      requestBody: {$ref: "#/components/requestBodies/AddressOnChain"}
      responses:
        "200":
          description: The address that was removed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Party"}}}
        default: *error

  /v1/openapi.json:
    get:
      operationId: describe
      summary: Read this description
      security: []
      responses:
        "200":
          description: This description.
          content: {application/json: {schema: {type: object}}}
        default: *error

components:
  securitySchemes:
    agentToken: {type: http, scheme: bearer, description: "A named agent's token, or the content of `agent.token` in the daemon's home."}
    subscriberToken: {type: http, scheme: bearer, description: The content of `subscriber.token` in the daemon's home.}
    operatorToken: {type: http, scheme: bearer, description: The content of `operator.token` in the daemon's home.}

  parameters:
    ID: {name: id, in: path, required: true, description: The id or at least 8 characters from its end., schema: {type: string}}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: A new random key for each request, and the same key for its retries, which then get the first verdict back.
      schema: {type: string}
    DefaultChain: {name: Clearwatch-Chain, in: header, description: The chain of a body that names none., schema: {type: string}}
    DefaultWallet:
      {name: Clearwatch-Wallet, in: header, description: The signer of a request that names none., schema: {$ref: "#/components/schemas/Address"}}
    Wallet: {name: wallet, in: query, description: A wallet's address or name., schema: {type: string}, example: agent}
    Agent: {name: agent, in: query, description: An agent's name., schema: {type: string}, example: agent}
    Chain: {name: chainId, in: query, description: A chain's id or name., schema: {type: string}, example: ethereum}
    Since:
      name: since
      in: query
      description: An RFC 3339 time, a day in UTC, or an age such as `24h` or `7d`. It is inclusive.
      schema: {type: string}
      example: 24h
    Until: {name: until, in: query, description: "As `since`, but exclusive.", schema: {type: string}, example: "2030-01-01"}
    Limit:
      name: limit
      in: query
      description: The most entries on a page. A page also ends after 4 MiB.
      schema: {type: integer, minimum: 1, maximum: 200, default: 20}
      example: 200
    Cursor: {name: cursor, in: query, description: The previous page's `next`., schema: {type: string}, example: "3"}

  requestBodies:
    AddressOnChain:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [address]
            properties:
              address: &address {$ref: "#/components/schemas/Address"}
              chainId: {$ref: "#/components/schemas/ChainName"}

  responses:
    Verdict:
      description: The signed verdict, whatever its decision.
      content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}
    Error:
      description: >-
        400 for bad input, 401 or 403 for the token, 404 for an unknown id, 409 for what is not open or not revocable, 413 for
        a body over 1 MiB, 429 for a limit, 500, or 503 if there is no verdict. After 429 or 503, ask again.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    Error: {type: object, required: [error], properties: {error: {type: string}}}
    Address: {type: string, pattern: "^0x[0-9a-fA-F]{40}$", description: "In mixed case, it must have a valid checksum."}
    Hash: {type: string, pattern: "^0x[0-9a-fA-F]{64}$"}
    Bytes: {type: string, pattern: "^0x([0-9a-fA-F]{2})*$"}
    Amount: {type: string, pattern: "^-?[0-9]+$", description: A whole number in decimal digits. An amount of an asset is in base units.}
    Asset: {type: string, pattern: "^(native|0x[0-9a-f]{40})$", description: "A token's address, or `native` for the chain's coin."}
    Quantity:
      description: A whole number, as a decimal or `0x` string, or as a JSON integer of any size.
      anyOf: [{type: string, pattern: "^([0-9]+|0x[0-9a-fA-F]+)$"}, {type: integer, minimum: 0}]
    ChainName:
      description: A chain's id, its name, or `eip155:<id>`.
      anyOf: [{type: integer, minimum: 1}, {type: string}]

    CheckRequest:
      type: object
      description: >-
        A chain, a signer and one form: a transaction's fields, `rawTx`, `calls`, `typedData`, `message`, `authorization`,
        `userOperation`, `safeTx` or `method`. An unknown member, or a second form, is an error. The manual lists aliases
        and wrappers that are read too.
      properties:
        chainId: {$ref: "#/components/schemas/ChainName"}
        from: {$ref: "#/components/schemas/Address", description: The signer. The default is the chain's only wallet.}
        note: {type: string, description: "Text for the operator, which is cut to 500 characters."}
        expect: {$ref: "#/components/schemas/CheckExpect"}
        dryRun: {type: boolean, description: "Judge the request, but authorise and reserve nothing."}
        willRetry:
          type: boolean
          description: >-
            The sender signs only a direct answer to its own request, and asks again once the operator has approved. An approval
            then authorises nothing itself, and covers one retry whose effects are no worse.
        x402: {$ref: "#/components/schemas/CheckX402"}
        to: *address
        data: &bytes {$ref: "#/components/schemas/Bytes"}
        value: &quantity {$ref: "#/components/schemas/Quantity"}
        type: *quantity
        nonce: *quantity
        gas: *quantity
        gasPrice: *quantity
        maxFeePerGas: *quantity
        maxPriorityFeePerGas: *quantity
        maxFeePerBlobGas: *quantity
        blobVersionedHashes: {type: array, items: &hash {$ref: "#/components/schemas/Hash"}}
        accessList: {type: array, items: {$ref: "#/components/schemas/TypesAccessTuple"}}
        authorizationList: {type: array, maxItems: 1000, items: &authorization {$ref: "#/components/schemas/CheckAuthorization"}}
        rawTx: {$ref: "#/components/schemas/Bytes", description: "A serialized transaction of type 0 to 4, signed or not."}
        calls:
          type: array
          description: An EIP-5792 batch.
          minItems: 1
          maxItems: 1000
          items: {type: object, properties: {to: *address, data: *bytes, value: *quantity}}
        typedData:
          description: EIP-712 data, or its JSON in a string.
          anyOf:
            - type: object
              required: [types, primaryType, domain, message]
              properties:
                types: {type: object, additionalProperties: true}
                primaryType: {type: string}
                domain: {type: object, additionalProperties: true}
                message: {type: object, additionalProperties: true}
            - type: string
        message: {type: string, description: "For `personal_sign`. `0x` hex is read as bytes, and anything else as text."}
        authorization: *authorization
        entryPoint: *address
        userOperation: {$ref: "#/components/schemas/CheckUserOperation"}
        safe: *address
        safeTx: {$ref: "#/components/schemas/CheckSafeTx"}
        safeTxHash: {$ref: "#/components/schemas/Hash", description: The hash that `safeTx` is said to have. Any other is rejected.}
        method: {type: string, description: "A wallet's JSON-RPC method, such as `eth_sendTransaction`."}
        params: {type: array, items: {}}
        payload: {type: string, description: "The text of a whole request, or of a quote or a file that holds one."}
    CheckExpect:
      type: object
      description: What the request is meant to do, in whole tokens. Any other effect is `intent-mismatch`.
      properties:
        out:
          type: array
          items:
            type: object
            required: [asset, max]
            properties:
              asset: &asset {type: string, description: "`native`, an address or a listed symbol."}
              max: &whole {type: string, pattern: '^[0-9]+(\.[0-9]+)?$'}
              to: *address
        in:
          type: array
          items: {type: object, required: [asset, min], properties: {asset: *asset, min: *whole}}
        approvals:
          type: array
          items: {type: object, required: [asset, spender, max], properties: {asset: *asset, spender: *address, max: *whole}}
    CheckX402:
      type: object
      description: The quote that `typedData` pays. The payment is held to it.
      required: [url, quote]
      properties:
        url: {type: string, description: The whole URL that was fetched.}
        quote:
          description: The 402 answer's PaymentRequired of version 1 or 2, or the value of its PAYMENT-REQUIRED header.
          anyOf: [{type: object, additionalProperties: true}, {type: string}]
        purchase: {type: string, maxLength: 128, description: "An id of what is bought, which is to be paid for once."}
    CheckAuthorization:
      type: object
      description: An EIP-7702 authorisation, with `r`, `s` and `yParity` if it is signed.
      required: [chainId, address, nonce]
      properties: {chainId: *quantity, address: *address, nonce: *quantity, r: *quantity, s: *quantity, yParity: *quantity}
    CheckUserOperation:
      type: object
      description: An ERC-4337 operation, in the form of EntryPoint 0.6, or the packed or unpacked form of a later one.
      required: [sender, nonce, callData, preVerificationGas]
      properties:
        sender: *address
        nonce: *quantity
        callData: *bytes
        initCode: *bytes
        factory: {type: string, description: "An address, or `0x7702` for a delegated key."}
        factoryData: *bytes
        callGasLimit: *quantity
        verificationGasLimit: *quantity
        accountGasLimits: *hash
        preVerificationGas: *quantity
        maxFeePerGas: *quantity
        maxPriorityFeePerGas: *quantity
        gasFees: *hash
        paymasterAndData: *bytes
        paymaster: *address
        paymasterVerificationGasLimit: *quantity
        paymasterPostOpGasLimit: *quantity
        paymasterData: *bytes
        paymasterSignature: *bytes
        eip7702Auth: *authorization
        signature: *bytes
    CheckSafeTx:
      type: object
      description: What the owners of `safe` sign. A member that is left out is zero.
      required: [to, nonce]
      properties:
        to: *address
        nonce: *quantity
        value: *quantity
        data: *bytes
        operation: *quantity
        safeTxGas: *quantity
        baseGas: *quantity
        gasPrice: *quantity
        gasToken: *address
        refundReceiver: *address
    Consent:
      type: object
      description: Either `request`, or `holder` and `scopes`.
      properties:
        request: {type: string, description: The id of the request to consent to.}
        anyArguments: {type: boolean, description: "Give the request's whole scope, and not only its one call."}
        holder: {type: string, description: The DID to issue a credential to.}
        scopes: {type: array, items: {type: string}}
        lifetimeSeconds: {type: integer, minimum: 1, description: The default is an hour.}

    # The rest only adds descriptions to the schemas that are made from Go types.
    Verdict:
      description: The signed answer to one request. It is never edited.
      properties:
        prev: {description: The previous verdict's `proof.meta.responseHash`.}
        supersedes: {description: The id of the earlier verdict on this request.}
        wallet: {description: The account whose assets are at stake. It is null if the sender is unknown.}
        subject: {description: The request in its normal form.}
        digest: {description: What the verdict covers. For a signature it is the hash that gets signed. A transaction's leaves out the fees.}
        userOpHash: {description: The hash by which a user operation's EntryPoint and bundler know it.}
        signingHash: {description: "For `rawTx`, the hash that the key signs."}
        decision: {description: "`safe` is not enough to sign, since a dry run can be `safe` too. Go by `authorises`."}
        authorises: {description: "True if the request may be signed, once, until `expiresAt`."}
        verified: {description: True if every contract call is shown in attested words.}
        effects: {description: "What the request does or, for a signature, allows."}
        proof: {description: A KYA-OS proof over the RFC 8785 form of the verdict without this member.}
    VerdictState:
      description: What has become of a verdict. It is not signed.
      properties:
        state: {description: "`unseen`, `pending`, `mined`, `replaced` or `reorged`."}
        present: {description: All of the state in one word.}
        authorises: {description: True while the request may still be signed.}
        queue: {description: Set while the verdict waits for the operator.}
        reserved: {description: True while a verdict that was revoked still has its budget reserved.}
    Finding:
      properties:
        severity: {description: "`note`, `review` or `reject`. The worst finding decides."}
    VerdictPage:
      properties:
        states: {description: "The state of each item, in the same order."}
        total: {description: "In the queue of reviews: the number of items on this page and on all that follow it."}
        next: &next {description: The `cursor` of the following page. It is empty on the last.}
    AlertPage:
      properties:
        next: *next
