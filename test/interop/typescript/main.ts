// One process runs all the tests, since loading the libraries takes longer than most of them.
import "./client.test.js";
import "./ethers.test.js";
import "./smart-account.test.js";
import "./untrusted.test.js";
import "./viem.test.js";
import "./x402.test.js";
