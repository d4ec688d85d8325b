// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {ERC4626} from "@openzeppelin/contracts/token/ERC20/extensions/ERC4626.sol";

/// An honest vault that takes the highest number for all of an owner's shares. It is for a test chain only.
contract WholeVault is ERC4626 {
    constructor(IERC20 asset_) ERC20("Whole Vault", "wVAULT") ERC4626(asset_) {}

    function redeem(uint256 shares, address receiver, address owner) public override returns (uint256) {
        if (shares == type(uint256).max) shares = balanceOf(owner);
        return super.redeem(shares, receiver, owner);
    }
}
