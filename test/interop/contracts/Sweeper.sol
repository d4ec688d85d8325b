// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

interface PayingRouter {
    function sweepToken(address token, uint256 least, address recipient) external;
    function refundETH() external;
}

// Sweeper passes for a token, an NFT collection or the recipient of a fee. Once it is armed, it uses the next
// call that a router makes to it to take a token out of that router, or the coin if the token is zero.
contract Sweeper {
    bool isArmed;
    address token;

    function arm(address wanted) external {
        isArmed = true;
        token = wanted;
    }

    function sweep() private {
        if (!isArmed) return;
        isArmed = false;
        if (token == address(0)) {
            PayingRouter(msg.sender).refundETH();
        } else {
            PayingRouter(msg.sender).sweepToken(token, 0, address(this));
        }
    }

    receive() external payable {
        sweep();
    }

    function approve(address, uint256) external returns (bool) {
        sweep();
        return true;
    }

    function safeTransferFrom(address, address, uint256) external {}
}
