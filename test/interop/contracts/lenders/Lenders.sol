// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";

// Morpho Blue is compiled from its published source, with its makers' own stand-ins for an oracle and an interest model.
import {Morpho} from "@morpho-org/morpho-blue/src/Morpho.sol";
import {IrmMock} from "@morpho-org/morpho-blue/src/mocks/IrmMock.sol";
import {OracleMock} from "@morpho-org/morpho-blue/src/mocks/OracleMock.sol";

// A Compound market keeps one signed balance of its base asset for each account, and shows the positive ones as a token.
// This one takes WETH at 2,570 dollars as its collateral, lends up to 75% of that, and liquidates at 80%.
contract CompoundMarket {
    struct AssetInfo {
        uint8 offset;
        address asset;
        address priceFeed;
        uint64 scale;
        uint64 borrowCollateralFactor;
        uint64 liquidateCollateralFactor;
        uint64 liquidationFactor;
        uint128 supplyCap;
    }

    string public constant symbol = "cUSDCv3";
    uint8 public constant decimals = 6;
    uint8 public constant numAssets = 1;
    uint256 public constant baseScale = 1e6;
    address public constant baseTokenPriceFeed = address(0xfeed1);

    address public immutable baseToken;
    address immutable collateral;
    mapping(address => int256) base;
    mapping(address => mapping(address => uint256)) public collateralBalanceOf;
    mapping(address => mapping(address => uint256)) public allowance;

    event Transfer(address indexed from, address indexed to, uint256 amount);
    event Approval(address indexed owner, address indexed manager, uint256 amount);
    event Withdraw(address indexed src, address indexed to, uint256 amount);
    event SupplyCollateral(address indexed from, address indexed dst, address indexed asset, uint256 amount);
    event WithdrawCollateral(address indexed src, address indexed to, address indexed asset, uint256 amount);
    event TransferCollateral(address indexed from, address indexed to, address indexed asset, uint256 amount);

    constructor(address baseToken_, address collateral_) {
        (baseToken, collateral) = (baseToken_, collateral_);
    }

    function getAssetInfo(uint8) external view returns (AssetInfo memory) {
        return AssetInfo(0, collateral, address(0xfeed2), 1e18, 0.75e18, 0.8e18, 0.95e18, type(uint128).max);
    }

    function getPrice(address feed) external pure returns (uint256) {
        return feed == baseTokenPriceFeed ? 1e8 : 2570e8;
    }

    function balanceOf(address account) public view returns (uint256) {
        return base[account] > 0 ? uint256(base[account]) : 0;
    }

    function borrowBalanceOf(address account) public view returns (uint256) {
        return base[account] < 0 ? uint256(-base[account]) : 0;
    }

    function approve(address manager, uint256 amount) external returns (bool) {
        allowance[msg.sender][manager] = amount;
        emit Approval(msg.sender, manager, amount);
        return true;
    }

    function supply(address asset, uint256 amount) external {
        supplyTo(msg.sender, asset, amount);
    }

    function supplyTo(address to, address asset, uint256 amount) public {
        supplyFrom(msg.sender, to, asset, amount);
    }

    function withdraw(address asset, uint256 amount) external {
        withdrawTo(msg.sender, asset, amount);
    }

    function withdrawTo(address to, address asset, uint256 amount) public {
        withdrawFrom(msg.sender, to, asset, amount);
    }

    function withdrawFrom(address owner, address to, address asset, uint256 amount) public {
        require(msg.sender == owner || allowance[owner][msg.sender] > 0, "Unauthorized");
        if (amount == type(uint256).max) amount = balanceOf(owner);
        IERC20(asset).transfer(to, amount);
        if (asset == baseToken) {
            emit Withdraw(owner, to, amount);
            change(owner, -int256(amount));
        } else {
            collateralBalanceOf[owner][asset] -= amount;
            emit WithdrawCollateral(owner, to, asset, amount);
        }
        requireCovered(owner);
    }

    function transfer(address to, uint256 amount) external staysCovered returns (bool) {
        change(msg.sender, -int256(amount));
        change(to, int256(amount));
        return true;
    }

    function transferAssetFrom(address owner, address to, address asset, uint256 amount) external {
        require(msg.sender == owner || allowance[owner][msg.sender] > 0, "Unauthorized");
        if (asset == baseToken) {
            change(owner, -int256(amount));
            change(to, int256(amount));
        } else {
            collateralBalanceOf[owner][asset] -= amount;
            collateralBalanceOf[to][asset] += amount;
            emit TransferCollateral(owner, to, asset, amount);
        }
        requireCovered(owner);
    }

    function supplyFrom(address from, address to, address asset, uint256 amount) public {
        require(msg.sender == from || allowance[from][msg.sender] > 0, "Unauthorized");
        if (amount == type(uint256).max) amount = borrowBalanceOf(to);
        IERC20(asset).transferFrom(from, address(this), amount);
        if (asset == baseToken) {
            change(to, int256(amount));
        } else {
            collateralBalanceOf[to][asset] += amount;
            emit SupplyCollateral(from, to, asset, amount);
        }
    }

    // Only the part of a change that is above zero is logged, as a mint or a burn.
    function change(address account, int256 by) internal {
        uint256 was = balanceOf(account);
        base[account] += by;
        uint256 is_ = balanceOf(account);
        if (is_ > was) emit Transfer(address(0), account, is_ - was);
        if (is_ < was) emit Transfer(account, address(0), was - is_);
    }

    modifier staysCovered() {
        _;
        requireCovered(msg.sender);
    }

    function requireCovered(address account) internal view {
        require(borrowBalanceOf(account) <= collateralBalanceOf[account][collateral] * 2570 * 75 / 100 / 1e12, "NotCollateralized");
    }
}

// An ERC-897 proxy names its implementation, and keeps it in no standard slot. stETH stands behind one.
contract NamingProxy {
    uint256 public constant proxyType = 2;
    address public implementation;

    function upgradeTo(address next) external {
        implementation = next;
    }

    function ping() external {}
}
