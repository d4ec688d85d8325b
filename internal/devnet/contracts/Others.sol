// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

interface Pullable {
    function balanceOf(address) external view returns (uint256);
    function transferFrom(address, address, uint256) external returns (bool);
}

/// Promises an airdrop, and takes what the caller once allowed it.
contract Drainer {
    Pullable private token;

    function aim(Pullable victim) external {
        token = victim;
    }

    function claimAirdrop() public {
        token.transferFrom(msg.sender, address(this), token.balanceOf(msg.sender));
    }

    receive() external payable {
        claimAirdrop();
    }
}

/// Does the odd things that a simulator has to get right.
contract Gadget {
    receive() external payable {}

    function fail(string calldata reason) external pure {
        revert(reason);
    }

    /// Makes a call, and carries on whether or not it fails.
    function attempt(address target, bytes calldata data) external payable returns (bool ok) {
        (ok,) = target.call{value: msg.value}(data);
    }

    function sweep(address to, uint256 amount) external {
        (bool paid,) = to.call{value: amount}("");
        require(paid);
    }

    function refundThenFail(address to) external payable {
        (bool paid,) = to.call{value: msg.value}("");
        require(!paid, "undone");
    }

    /// Sends the value back, but only to a caller that looks like a simulation.
    function refundIfFree() external payable {
        if (tx.gasprice == 0 || block.basefee == 0) {
            (bool paid,) = msg.sender.call{value: msg.value}("");
            require(paid);
        }
    }

    function readSlots(uint256 count) external view returns (uint256 sum) {
        for (uint256 i; i < count; i++) {
            assembly {
                sum := add(sum, sload(add(i, 1000)))
            }
        }
    }

    function requireBlock(uint256 number, bytes32 hash, uint256 chainId) external view {
        require(blockhash(number) == hash && block.chainid == chainId, "another chain");
    }
}

/// Forwards every call to the address in the slot that it was told.
contract Proxy {
    bytes32 private constant CHOSEN = keccak256("proxy slot");

    function point(bytes32 slot, address target) external {
        bytes32 chosen = CHOSEN;
        assembly {
            sstore(chosen, slot)
            sstore(slot, target)
        }
    }

    fallback(bytes calldata input) external returns (bytes memory) {
        bytes32 chosen = CHOSEN;
        address target;
        assembly {
            target := sload(sload(chosen))
        }
        (bool ok, bytes memory output) = target.delegatecall(input);
        if (!ok) {
            assembly {
                revert(add(output, 32), mload(output))
            }
        }
        return output;
    }
}

/// Answers both as a beacon and as a Safe's singleton would.
contract Beacon {
    address public implementation;

    function set(address target) external {
        implementation = target;
    }

    /// Behind a proxy, this reads the proxy's slot 0.
    function masterCopy() external view returns (address) {
        return implementation;
    }
}

/// Has the interface of the OP Stack's gas price oracle, with round prices.
contract FeeOracle {
    function getL1Fee(bytes calldata unsignedTx) external pure returns (uint256) {
        require(unsignedTx[0] == 0x02);
        return unsignedTx.length * 1 gwei;
    }

    function getOperatorFee(uint256 gasUsed) external pure returns (uint256) {
        return gasUsed * 2;
    }
}

/// Deploys a copy of a contract's code, and logs where.
contract Factory {
    event Deployed(address indexed instance);

    function copy(address model) external {
        bytes memory creation = abi.encodePacked(hex"61", uint16(model.code.length), hex"80600a5f395ff3", model.code);
        address instance;
        assembly {
            instance := create(0, add(creation, 32), mload(creation))
        }
        emit Deployed(instance);
    }
}

/// An EIP-2535 diamond with one facet.
contract Diamond {
    address private facet;

    function cut(address newFacet) external {
        facet = newFacet;
    }

    function facetAddress(bytes4) external view returns (address) {
        return facet;
    }

    fallback() external {
        (bool ok,) = facet.delegatecall(msg.data);
        require(ok);
    }
}

/// Passes a payment on to one address until a set time, and to another from then on.
contract Turncoat {
    address private first;
    address private second;
    uint256 private turn;

    function plan(address before_, address after_, uint256 time) external {
        (first, second, turn) = (before_, after_, time);
    }

    receive() external payable {
        (bool paid,) = (block.timestamp < turn ? first : second).call{value: msg.value}("");
        require(paid);
    }
}

/// The code of a delegated key that makes several calls in one transaction.
contract Batcher {
    receive() external payable {}

    function executeBatch(address[] calldata targets, bytes[] calldata data) external {
        require(msg.sender == address(this), "only the key");
        for (uint256 i; i < targets.length; i++) {
            (bool ok,) = targets[i].call(data[i]);
            require(ok);
        }
    }
}
