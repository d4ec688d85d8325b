// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

/// Reads many things in one eth_call. It is never deployed: the call brings its code along as a state override.
///
/// Each function takes its items packed one after another, and returns its results in the same way.
/// It stops before it could run out of gas, so it may answer only the first items.
contract Reader {
    /// This is enough for one query, or for copying the largest contract.
    uint256 private constant GAS_FOR_ONE_MORE = 1_500_000;
    uint256 private constant QUERY_GAS = 1_000_000;

    /// An item is an address, and the hash of the code that the caller already has for it.
    /// A result is the balance, the code's hash, a size, and the code unless the caller has it.
    function accounts(bytes calldata items) external view {
        assembly {
            let end := 0
            for { let item := items.offset } lt(item, add(items.offset, items.length)) { item := add(item, 64) } {
                if lt(gas(), GAS_FOR_ONE_MORE) { break }
                let account := calldataload(item)
                let size := extcodesize(account)
                if eq(extcodehash(account), calldataload(add(item, 32))) { size := 0 }
                mstore(end, balance(account))
                mstore(add(end, 32), extcodehash(account))
                mstore(add(end, 64), size)
                extcodecopy(account, add(end, 96), 0, size)
                end := add(end, add(96, size))
            }
            return(0, end)
        }
    }

    /// An item is a contract that has been given the code of Probe, and a key. A result is the key's value.
    function slots(bytes calldata items) external view {
        assembly {
            let end := 0
            for { let item := items.offset } lt(item, add(items.offset, items.length)) { item := add(item, 64) } {
                if lt(gas(), GAS_FOR_ONE_MORE) { break }
                let key := calldataload(add(item, 32))
                mstore(end, key)
                let succeeded := staticcall(gas(), calldataload(item), end, 32, end, 64)
                // Any other answer is from code that the node has kept in the probe's place.
                let isFromProbe := and(eq(returndatasize(), 64), eq(mload(add(end, 32)), key))
                if iszero(and(succeeded, isFromProbe)) { revert(0, 0) }
                end := add(end, 32)
            }
            return(0, end)
        }
    }

    /// An item is a contract, the most bytes to keep of its answer, a size, and that many bytes of calldata.
    /// A result is 1 if the call succeeded and 0 if not, a size, and that many bytes of the answer.
    function queries(bytes calldata items) external {
        bytes4 selector = this.queryAndRevert.selector;
        assembly {
            let end := 0
            for { let item := items.offset } lt(item, add(items.offset, items.length)) {} {
                if lt(gas(), GAS_FOR_ONE_MORE) { break }
                let size := add(96, calldataload(add(item, 64)))
                mstore(end, selector)
                calldatacopy(add(end, 4), item, size)
                pop(call(gas(), address(), 0, end, add(4, size), 0, 0))
                returndatacopy(end, 0, returndatasize())
                if lt(returndatasize(), 64) { break }
                end := add(end, returndatasize())
                item := add(item, size)
            }
            return(0, end)
        }
    }

    /// Puts one item of queries to its contract, and reverts with the result. So a contract may write, as it may in
    /// an eth_call of its own, but no later query sees what it wrote.
    function queryAndRevert(address target, uint256 keep, uint256 size) external {
        assembly {
            calldatacopy(0, 100, size)
            let succeeded := call(QUERY_GAS, target, 0, 0, size, 0, 0)
            if gt(keep, returndatasize()) { keep := returndatasize() }
            mstore(0, succeeded)
            mstore(32, keep)
            returndatacopy(64, 0, keep)
            revert(0, add(64, keep))
        }
    }
}

/// Takes the place of a contract's code, and returns the value of the slot that it is given, and then that slot.
contract Probe {
    fallback() external payable {
        assembly {
            mstore(0, sload(calldataload(0)))
            mstore(32, calldataload(0))
            return(0, 64)
        }
    }
}
