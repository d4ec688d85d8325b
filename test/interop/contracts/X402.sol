// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Stand-ins for x402's proxies, whose code no npm package ships. They have the interface that x402's facilitator calls,
// and do what its specification says: they have Permit2 pay the address in the witness.

struct X402Tokens {
    address token;
    uint256 amount;
}

struct X402Transfer {
    X402Tokens permitted;
    uint256 nonce;
    uint256 deadline;
}

struct X402Payout {
    address to;
    uint256 amount;
}

struct X402Permit {
    uint256 value;
    uint256 deadline;
    bytes32 r;
    bytes32 s;
    uint8 v;
}

interface X402Calls {
    function permitWitnessTransferFrom(X402Transfer calldata, X402Payout calldata, address, bytes32, string calldata, bytes calldata) external;
    function permit(address, address, uint256, uint256, uint8, bytes32, bytes32) external;
}

abstract contract X402Proxy {
    address public constant PERMIT2 = 0x000000000022D473030F116dDEE9F6B43aC78BA3;

    function pay(
        X402Transfer memory transfer, X402Payout memory payout, address owner, bytes32 witness, string memory witnessType, bytes memory signature
    ) internal {
        string memory rest = string.concat("Witness witness)TokenPermissions(address token,uint256 amount)", witnessType);
        X402Calls(PERMIT2).permitWitnessTransferFrom(transfer, payout, owner, witness, rest, signature);
    }

    function allowPermit2(X402Permit memory permit, X402Transfer memory transfer, address owner) internal {
        require(permit.value == transfer.permitted.amount, "the permit is for another amount");
        X402Calls(transfer.permitted.token).permit(owner, PERMIT2, permit.value, permit.deadline, permit.v, permit.r, permit.s);
    }
}

contract ExactProxy is X402Proxy {
    string constant WITNESS = "Witness(address to,uint256 validAfter)";

    struct Witness {
        address to;
        uint256 validAfter;
    }

    function settle(X402Transfer memory transfer, address owner, Witness memory witness, bytes memory signature) public {
        require(block.timestamp >= witness.validAfter, "too early");
        bytes32 hash = keccak256(abi.encode(keccak256(bytes(WITNESS)), witness));
        pay(transfer, X402Payout(witness.to, transfer.permitted.amount), owner, hash, WITNESS, signature);
    }

    function settleWithPermit(
        X402Permit memory permit, X402Transfer memory transfer, address owner, Witness memory witness, bytes memory signature
    ) external {
        allowPermit2(permit, transfer, owner);
        settle(transfer, owner, witness, signature);
    }
}

contract UptoProxy is X402Proxy {
    string constant WITNESS = "Witness(address to,address facilitator,uint256 validAfter)";

    struct Witness {
        address to;
        address facilitator;
        uint256 validAfter;
    }

    // Permit2 refuses an amount over the one that is signed.
    function settle(X402Transfer memory transfer, uint256 amount, address owner, Witness memory witness, bytes memory signature) public {
        require(block.timestamp >= witness.validAfter, "too early");
        require(msg.sender == witness.facilitator, "not the facilitator");
        bytes32 hash = keccak256(abi.encode(keccak256(bytes(WITNESS)), witness));
        pay(transfer, X402Payout(witness.to, amount), owner, hash, WITNESS, signature);
    }

    function settleWithPermit(
        X402Permit memory permit, X402Transfer memory transfer, uint256 amount, address owner, Witness memory witness, bytes memory signature
    ) external {
        allowPermit2(permit, transfer, owner);
        settle(transfer, amount, owner, witness, signature);
    }
}
