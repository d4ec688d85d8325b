// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// A paymaster for EntryPoint 0.7 that takes each fee out of what the account has paid in. It is for a test chain only.
contract GasTank {
    struct Operation {
        address sender;
        uint256 nonce;
        bytes initCode;
        bytes callData;
        bytes32 accountGasLimits;
        uint256 preVerificationGas;
        bytes32 gasFees;
        bytes paymasterAndData;
        bytes signature;
    }

    mapping(address => uint256) public credit;

    function fill(address account) external payable {
        credit[account] += msg.value;
    }

    function validatePaymasterUserOp(Operation calldata op, bytes32, uint256 most) external view returns (bytes memory, uint256) {
        require(credit[op.sender] >= most);
        return (abi.encode(op.sender), 0);
    }

    function postOp(uint8, bytes calldata context, uint256 cost, uint256) external {
        credit[abi.decode(context, (address))] -= cost;
    }
}
