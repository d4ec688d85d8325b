// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// Takes what Seaport's orders ask for, as Seaport does. It checks no signature, and pays no offer.
contract OrderMarket {
    struct Offered {
        uint8 itemType;
        address token;
        uint256 identifier;
        uint256 startAmount;
        uint256 endAmount;
    }

    struct Asked {
        uint8 itemType;
        address token;
        uint256 identifier;
        uint256 startAmount;
        uint256 endAmount;
        address recipient;
    }

    struct Terms {
        address offerer;
        address zone;
        Offered[] offer;
        Asked[] consideration;
        uint8 orderType;
        uint256 startTime;
        uint256 endTime;
        bytes32 zoneHash;
        uint256 salt;
        bytes32 conduitKey;
        uint256 originalCount;
    }

    struct Order {
        Terms terms;
        bytes signature;
    }

    uint8 constant ERC721 = 2;

    /// An amount moves in a straight line from the order's start to its end. ERC-20 and ERC-721 share transferFrom.
    function fulfillOrder(Order calldata order, bytes32) external {
        Terms calldata terms = order.terms;
        require(terms.startTime <= block.timestamp && block.timestamp < terms.endTime, "invalid time");
        uint256 elapsed = block.timestamp - terms.startTime;
        uint256 remaining = terms.endTime - block.timestamp;
        for (uint256 i; i < terms.consideration.length; i++) {
            Asked calldata asked = terms.consideration[i];
            uint256 amount = (asked.startAmount * remaining + asked.endAmount * elapsed) / (elapsed + remaining);
            if (asked.itemType == ERC721) amount = asked.identifier;
            bytes memory pull = abi.encodeWithSignature("transferFrom(address,address,uint256)", msg.sender, asked.recipient, amount);
            (bool succeeded,) = asked.token.call(pull);
            require(succeeded);
        }
    }
}

/// A thief's contract that goes along with any transfer, and moves nothing.
contract FakeItem {
    function transferFrom(address, address, uint256) external {}
}
