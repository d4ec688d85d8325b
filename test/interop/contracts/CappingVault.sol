// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {ERC4626} from "@openzeppelin/contracts/token/ERC20/extensions/ERC4626.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";

/// An honest vault that pays out what an owner has, if it is asked for more. It is for a test chain only.
contract CappingVault is ERC4626 {
    constructor(IERC20 asset_) ERC20("Capping Vault", "cVAULT") ERC4626(asset_) {}

    function redeem(uint256 shares, address receiver, address owner) public override returns (uint256) {
        return super.redeem(Math.min(shares, maxRedeem(owner)), receiver, owner);
    }

    function withdraw(uint256 assets, address receiver, address owner) public override returns (uint256) {
        return super.withdraw(Math.min(assets, maxWithdraw(owner)), receiver, owner);
    }
}
