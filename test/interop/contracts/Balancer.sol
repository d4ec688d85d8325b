// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";

/// Settles a batch of swaps as Balancer's V2 vault does, for a relayer that the sender has approved.
/// Its pools are a thief's, which ask for nothing and pay the least that the limits allow.
contract GivingVault {
    struct Step {
        bytes32 pool;
        uint256 assetIn;
        uint256 assetOut;
        uint256 amount;
        bytes userData;
    }

    struct Funds {
        address sender;
        bool fromInternalBalance;
        address recipient;
        bool toInternalBalance;
    }

    mapping(address => mapping(address => bool)) public hasApprovedRelayer;

    function setRelayerApproval(address sender, address relayer, bool approved) external {
        require(msg.sender == sender);
        hasApprovedRelayer[sender][relayer] = approved;
    }

    function batchSwap(uint8, Step[] calldata, IERC20[] memory assets, Funds memory funds, int256[] memory limits, uint256)
        external
        returns (int256[] memory deltas)
    {
        require(hasApprovedRelayer[funds.sender][msg.sender], "the user does not allow the relayer");
        deltas = new int256[](assets.length);
        for (uint256 i; i < assets.length; i++) {
            if (limits[i] < 0) {
                deltas[i] = limits[i];
                assets[i].transfer(funds.recipient, uint256(-limits[i]));
            }
        }
    }
}
