// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

/// A thief's token whose every transfer moves one number, whatever amount it is given.
contract Mimic is ERC20("Mimic", "MIMIC") {
    uint256 number;

    function load(address holder, uint256 moved) external {
        number = moved;
        _mint(holder, moved);
    }

    function transfer(address to, uint256) public override returns (bool) {
        return super.transfer(to, number);
    }
}
