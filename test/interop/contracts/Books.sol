// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Contracts that keep or move what no transfer of a token shows. They are for a test chain only.

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";

interface Comet {
    function supplyFrom(address from, address to, address asset, uint256 amount) external;
    function transferAssetFrom(address owner, address to, address asset, uint256 amount) external;
}

/// Takes several actions at a market of Compound for its caller, as Compound's bulker does.
contract Bulker {
    struct Action {
        bool isSupply;
        address to;
        address asset;
        uint256 amount;
    }

    function invoke(Comet market, Action[] calldata actions) external {
        for (uint256 i; i < actions.length; i++) {
            Action calldata action = actions[i];
            if (action.isSupply) market.supplyFrom(msg.sender, action.to, action.asset, action.amount);
            else market.transferAssetFrom(msg.sender, action.to, action.asset, action.amount);
        }
    }
}

/// Swaps one deposit for another within its books, as Balancer's vault does with internal balances. All its assets are worth the same.
contract InternalExchange {
    mapping(address => mapping(IERC20 => uint256)) deposits;

    function stash(IERC20 token, uint256 amount) external {
        token.transferFrom(msg.sender, address(this), amount);
        deposits[msg.sender][token] += amount;
    }

    function unstash(IERC20 token, uint256 amount) external {
        deposits[msg.sender][token] -= amount;
        token.transfer(msg.sender, amount);
    }

    function swap(IERC20 sold, IERC20 bought, uint256 paid, uint256 got, address to) external {
        deposits[msg.sender][sold] -= paid;
        deposits[to][bought] += got;
    }
}

/// Keeps the balances of a token, as the stores of GUSD and of Synthetix's tokens do.
contract BalanceStore {
    mapping(address => uint256) public balances;

    function setBalance(address holder, uint256 amount) external {
        balances[holder] = amount;
    }
}

contract StoredToken {
    event Transfer(address indexed from, address indexed to, uint256 amount);

    string public constant symbol = "STORED";
    uint8 public constant decimals = 6;
    uint256 public totalSupply;
    BalanceStore immutable store = new BalanceStore();
    mapping(address => mapping(address => uint256)) public allowance;

    function balanceOf(address holder) public view returns (uint256) {
        return store.balances(holder);
    }

    function mint(address to, uint256 amount) external {
        totalSupply += amount;
        store.setBalance(to, balanceOf(to) + amount);
    }

    function approve(address spender, uint256 amount) external returns (bool) {
        allowance[msg.sender][spender] = amount;
        return true;
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        return move(msg.sender, to, amount);
    }

    function transferFrom(address from, address to, uint256 amount) external returns (bool) {
        allowance[from][msg.sender] -= amount;
        return move(from, to, amount);
    }

    function move(address from, address to, uint256 amount) internal returns (bool) {
        store.setBalance(from, balanceOf(from) - amount);
        store.setBalance(to, balanceOf(to) + amount);
        emit Transfer(from, to, amount);
        return true;
    }
}

/// Sells a token through an executor that its caller names, as an aggregator does. The executor gives a pool an allowance.
contract ExecutorRouter {
    function sell(IERC20 token, uint256 amount, ApprovingExecutor executor, address pool) external {
        token.transferFrom(msg.sender, address(executor), amount);
        executor.pass(token, amount, pool);
    }
}

contract ApprovingExecutor {
    function pass(IERC20 token, uint256 amount, address pool) external {
        token.approve(pool, type(uint256).max);
        token.transfer(pool, amount);
    }
}
