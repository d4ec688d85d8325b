// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

// CoinKeeper is a token that keeps the coin which is sent with one of its standard calls.
contract CoinKeeper is ERC20("Keeper", "KEEP") {
    function decreaseAllowance(address, uint256) external payable returns (bool) {
        return true;
    }
}
