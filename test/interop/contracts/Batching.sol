// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {Proxy} from "@openzeppelin/contracts/proxy/Proxy.sol";
import {Multicall} from "@openzeppelin/contracts/utils/Multicall.sol";

/// Adds multicall to other code, as version 3.4 of Aave's pool does to the earlier ones.
contract BatchingLogic is Proxy, Multicall {
    address immutable logic;

    constructor(address wrapped) {
        logic = wrapped;
    }

    receive() external payable {
        _fallback();
    }

    function _implementation() internal view override returns (address) {
        return logic;
    }
}
