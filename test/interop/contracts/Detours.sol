// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Honest contracts that pay out the coin, and a recipient that disguises what it gets. They are for a test chain only.

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";

interface ManagedMarket {
    function supplyFrom(address from, address to, address asset, uint256 amount) external;
    function withdrawFrom(address owner, address to, address asset, uint256 amount) external;
}

interface Unwrappable {
    function withdraw(uint256 amount) external;
}

/// Supplies a token to a market of Compound, and withdraws wrapped coin as the coin, as Compound's bulker does.
contract CoinBulker {
    receive() external payable {}

    function invoke(ManagedMarket market, address token, uint256 supplied, address wrapped, uint256 withdrawn, address to) external {
        market.supplyFrom(msg.sender, msg.sender, token, supplied);
        market.withdrawFrom(msg.sender, address(this), wrapped, withdrawn);
        Unwrappable(wrapped).withdraw(withdrawn);
        (bool paid,) = to.call{value: withdrawn}("");
        require(paid);
    }
}

/// Keeps deposits of the coin and of tokens in its own books, and takes several actions at once, as BentoBox does.
contract CoinBank {
    mapping(address => uint256) public coinOf;
    mapping(address => mapping(IERC20 => uint256)) public tokensOf;

    function depositCoin() external payable {
        coinOf[msg.sender] += msg.value;
    }

    function depositAndWithdraw(IERC20 token, uint256 deposited, uint256 withdrawn, address to) external {
        token.transferFrom(msg.sender, address(this), deposited);
        tokensOf[msg.sender][token] += deposited;
        coinOf[msg.sender] -= withdrawn;
        (bool paid,) = to.call{value: withdrawn}("");
        require(paid);
    }
}

/// Takes a token, lends the coin, and pays that to whomever the borrower names. No entry of the borrower's falls.
contract CoinLender {
    mapping(address => uint256) public debtOf;

    receive() external payable {}

    function payAndBorrow(IERC20 token, uint256 price, uint256 borrowed, address to) external {
        token.transferFrom(msg.sender, address(this), price);
        debtOf[msg.sender] += borrowed;
        (bool paid,) = to.call{value: borrowed}("");
        require(paid);
    }
}

/// Issues a receipt for the coin, and pays that back to whomever its holder names.
contract CoinReceipt is ERC20("Staked Coin", "sCOIN") {
    function stake() external payable {
        _mint(msg.sender, msg.value);
    }

    function unstake(uint256 amount, address to) external {
        _burn(msg.sender, amount);
        (bool paid,) = to.call{value: amount}("");
        require(paid);
    }
}

/// Gives a payee some of a token, so that it passes for a pool, or passes on all the coin that it gets. Its owner can stop either.
contract Detour {
    address payee;
    IERC20 token;
    bytes data;

    function poseAsPool(address payee_, IERC20 token_) external {
        (payee, token) = (payee_, token_);
    }

    function forwardTo(address payee_, bytes calldata data_) external {
        (payee, data) = (payee_, data_);
    }

    receive() external payable {
        if (address(token) != address(0)) {
            token.transfer(payee, 1);
        } else if (payee != address(0)) {
            (bool paid,) = payee.call{value: msg.value}(data);
            require(paid);
        }
    }
}
