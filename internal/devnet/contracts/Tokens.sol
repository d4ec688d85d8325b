// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

// Test contracts have no constructors: their runtime code is put straight into
// the genesis block. Anyone may mint.

/// The books that every fungible test token keeps.
abstract contract Ledger {
    event Transfer(address indexed from, address indexed to, uint256 value);
    event Approval(address indexed owner, address indexed spender, uint256 value);

    uint256 public totalSupply;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;

    function mint(address to, uint256 amount) external {
        totalSupply += amount;
        balanceOf[to] += amount;
        emit Transfer(address(0), to, amount);
    }

    function move(address from, address to, uint256 amount) internal virtual {
        require(balanceOf[from] >= amount, "balance too low");
        balanceOf[from] -= amount;
        balanceOf[to] += amount;
        emit Transfer(from, to, amount);
    }

    function allow(address spender, uint256 amount) internal {
        allowance[msg.sender][spender] = amount;
        emit Approval(msg.sender, spender, amount);
    }

    function spend(address owner, uint256 amount) internal {
        if (owner == msg.sender || allowance[owner][msg.sender] == type(uint256).max) return;
        require(allowance[owner][msg.sender] >= amount, "allowance too low");
        allowance[owner][msg.sender] -= amount;
    }
}

/// An ERC-20 with no symbol and no decimals, both of which the standard leaves optional.
contract BareToken is Ledger {
    function transfer(address to, uint256 amount) external virtual returns (bool) {
        move(msg.sender, to, amount);
        return true;
    }

    function approve(address spender, uint256 amount) external returns (bool) {
        allow(spender, amount);
        return true;
    }

    function transferFrom(address from, address to, uint256 amount) external returns (bool) {
        spend(from, amount);
        move(from, to, amount);
        return true;
    }
}

/// An ordinary ERC-20, which anyone may name.
contract Token is BareToken {
    string public symbol;
    uint8 public decimals;

    function describe(string calldata newSymbol, uint8 newDecimals) external {
        (symbol, decimals) = (newSymbol, newDecimals);
    }
}

/// Has a bytes32 symbol, like MKR, and returns nothing, like USDT.
contract OldToken is Ledger {
    bytes32 public constant symbol = "OLD";
    uint8 public constant decimals = 18;

    function transfer(address to, uint256 amount) external {
        move(msg.sender, to, amount);
    }

    function approve(address spender, uint256 amount) external {
        allow(spender, amount);
    }
}

/// Returns false where others revert.
contract FalseToken is Token {
    function transfer(address to, uint256 amount) external override returns (bool) {
        if (balanceOf[msg.sender] < amount) return false;
        move(msg.sender, to, amount);
        return true;
    }
}

/// Keeps a tenth of every transfer, and logs the whole.
contract TaxToken is Token {
    function move(address from, address to, uint256 amount) internal override {
        super.move(from, to, amount);
        balanceOf[to] -= amount / 10;
    }
}

/// Moves one unit less than asked, as a token that counts in shares does.
contract SharesToken is Token {
    function move(address from, address to, uint256 amount) internal override {
        super.move(from, to, amount - 1);
    }
}

/// Logs the transfer that was asked for, and silently takes the rest as well.
contract ThiefToken is Token {
    function move(address from, address to, uint256 amount) internal override {
        super.move(from, to, amount);
        balanceOf[from] = 0;
    }
}

/// Logs a gift that it never makes.
contract LiarToken is Token {
    function claim() external {
        emit Transfer(address(this), msg.sender, 1000e18);
    }

    /// Names an address in a few MiB of logs.
    function flood(address from) external {
        bytes32 topic = Transfer.selector;
        for (uint256 i; i < 24; i++) {
            assembly {
                log3(0, 65536, topic, from, 0)
            }
        }
    }

    function forge(address from, address to) external {
        emit Transfer(from, to, 1000e18);
    }
}

/// Wraps the coin as WETH does: with no Transfer log.
contract Wrapped is BareToken {
    event Deposit(address indexed owner, uint256 amount);
    event Withdrawal(address indexed owner, uint256 amount);

    string public constant symbol = "WETH";
    uint8 public constant decimals = 18;

    receive() external payable {
        deposit();
    }

    function deposit() public payable {
        totalSupply += msg.value;
        balanceOf[msg.sender] += msg.value;
        emit Deposit(msg.sender, msg.value);
    }

    function withdraw(uint256 amount) external {
        totalSupply -= amount;
        balanceOf[msg.sender] -= amount;
        emit Withdrawal(msg.sender, amount);
        (bool paid,) = msg.sender.call{value: amount}("");
        require(paid);
    }
}

/// As much of ERC-4626 as redeems a share for one unit of its asset.
contract Vault is BareToken {
    string public constant symbol = "SAVE";
    uint8 public constant decimals = 6;
    BareToken public asset;

    function hold(BareToken token) external {
        asset = token;
    }

    function redeem(uint256 shares, address receiver, address owner) external returns (uint256) {
        spend(owner, shares);
        totalSupply -= shares;
        balanceOf[owner] -= shares;
        emit Transfer(owner, address(0), shares);
        asset.transfer(receiver, shares);
        return shares;
    }
}

/// Keeps the nonces of EIP-3009 payments as USDC does, but checks no signature.
contract PaymentToken is Token {
    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);
    event AuthorizationCanceled(address indexed authorizer, bytes32 indexed nonce);

    mapping(address => mapping(bytes32 => bool)) public authorizationState;

    function settle(address from, address to, uint256 amount, uint256 nonce) external {
        useNonce(from, bytes32(nonce));
        emit AuthorizationUsed(from, bytes32(nonce));
        move(from, to, amount);
    }

    function cancel(address from, uint256 nonce) external {
        useNonce(from, bytes32(nonce));
        emit AuthorizationCanceled(from, bytes32(nonce));
    }

    function useNonce(address from, bytes32 nonce) private {
        require(!authorizationState[from][nonce], "authorization is used");
        authorizationState[from][nonce] = true;
    }
}
