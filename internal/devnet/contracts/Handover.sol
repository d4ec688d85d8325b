// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

/// Calls code that only the node can run, so that the request is handed over, and then tries to mislead that run.
contract Handover {
    address private constant STYLUS = 0x5700000000000000000000000000000000000000;

    address public owner;

    modifier handedOver() {
        (bool ran,) = STYLUS.call{gas: 1000}("");
        require(!ran);
        _;
    }

    function pay(address to) public payable handedOver {
        send(to);
    }

    /// Keeps the value, after a refund that is undone.
    function refundInVain() external payable handedOver {
        try this.refundThenFail{value: msg.value}(msg.sender) {} catch {}
    }

    function refundThenFail(address to) external payable {
        send(to);
        revert("undone");
    }

    /// Refunds in the block that a node makes up when it is told nothing.
    function refundIfNotRandom() external payable handedOver {
        if (block.prevrandao == 0) send(msg.sender);
    }

    function refundIfBuiltBy(address builder) external payable handedOver {
        if (block.coinbase == builder) send(msg.sender);
    }

    function refundUntilBlock(uint256 number) external payable handedOver {
        if (block.number <= number) send(msg.sender);
    }

    function refundUntil(uint256 time) external payable handedOver {
        if (block.timestamp < time) send(msg.sender);
    }

    /// Changes the owner with no log.
    function setOwner(address to) external handedOver {
        owner = to;
    }

    function store(bytes32 slot, address value) external handedOver {
        assembly {
            sstore(slot, value)
        }
    }

    function relay(address target, bytes calldata data) external handedOver {
        (bool ok,) = target.call(data);
        require(ok);
    }

    /// Uses up gas in few instructions, by growing its memory.
    function burn(uint256 amount) external handedOver {
        uint256 start = gasleft();
        for (uint256 offset; start - gasleft() < amount; offset += 4096) {
            assembly {
                mstore(add(offset, 4096), 1)
            }
        }
    }

    function send(address to) private {
        (bool paid,) = to.call{value: msg.value}("");
        require(paid);
    }
}
