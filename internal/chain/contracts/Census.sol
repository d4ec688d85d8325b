// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

/// Reads the balances or the nonces of many accounts in one eth_call. Like Reader, it is never deployed.
///
/// Each function takes addresses, one to a word, and returns its results one after another.
/// It stops before it could run out of gas, so it may answer only for the first addresses.
contract Census {
    /// This covers a creation on a chain that charges for the state that it adds.
    uint256 private constant PROBE_GAS = 500_000;
    uint256 private constant GAS_FOR_ONE_MORE = 600_000;

    /// A result is the balance, and the size of the code.
    function balances(bytes calldata addresses) external view {
        assembly {
            let end := 0
            for { let i := 0 } and(lt(i, addresses.length), gt(gas(), GAS_FOR_ONE_MORE)) { i := add(i, 32) } {
                let account := calldataload(add(addresses.offset, i))
                mstore(end, balance(account))
                mstore(add(end, 32), extcodesize(account))
                end := add(end, 64)
            }
            return(0, end)
        }
    }

    /// Each account has been given the code of NonceProbe. A result is the first word of what it answers, or zero.
    function nextCreations(bytes calldata addresses) external {
        assembly {
            let end := 0
            for {} and(lt(end, addresses.length), gt(gas(), GAS_FOR_ONE_MORE)) { end := add(end, 32) } {
                mstore(end, 0)
                pop(call(PROBE_GAS, calldataload(add(addresses.offset, end)), 0, 0, 0, end, 32))
            }
            return(0, end)
        }
    }
}

/// Takes the place of an account's code, and reverts with the address of the next contract that the account would create.
/// No instruction reads a nonce, but that address is a hash of the account and its nonce.
contract NonceProbe {
    fallback() external payable {
        assembly {
            mstore(0, create(0, 0, 0))
            revert(0, 32)
        }
    }
}
