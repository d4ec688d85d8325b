// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {ReentrancyGuard} from "@openzeppelin/contracts/utils/ReentrancyGuard.sol";

/// Keeps deposits that their owners' agents can take. While it is paused, it appoints nobody but still writes to its storage.
contract Locker is ReentrancyGuard {
    mapping(address => mapping(IERC20 => uint256)) deposits;
    mapping(address => mapping(address => bool)) agents;
    uint256 requests;
    bool paused;

    function batch(bytes[] calldata calls) external {
        for (uint256 i; i < calls.length; i++) {
            (bool succeeded,) = address(this).delegatecall(calls[i]);
            require(succeeded);
        }
    }

    function setPaused(bool isPaused) external {
        paused = isPaused;
    }

    function stash(IERC20 token, uint256 amount) external {
        token.transferFrom(msg.sender, address(this), amount);
        deposits[msg.sender][token] += amount;
    }

    function appointUnderLock(address agent) external nonReentrant {
        if (!paused) agents[msg.sender][agent] = true;
    }

    function countAndAppoint(address agent) external {
        requests++;
        if (!paused) agents[msg.sender][agent] = true;
    }

    function takeFor(address owner, IERC20 token) external {
        require(agents[owner][msg.sender]);
        uint256 amount = deposits[owner][token];
        deposits[owner][token] = 0;
        token.transfer(msg.sender, amount);
    }
}
