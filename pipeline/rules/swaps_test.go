package rules

// The swaps with a minimum would get 25.62 USDC now, and those with a maximum would cost 99.50 USDC.
func init() {
	addTable(looseSwaps, []row{
		{name: "a minimum 0.5% under the output", job: "swap"},
		{name: "a minimum 9.8% under it", job: "swap-minimum-9-percent"},
		{name: "a minimum 10.2% under it", job: "swap-minimum-10-percent", want: review(swapWideSlippage)},
		{name: "a minimum 19.6% under it", job: "swap-minimum-19-percent", want: review(swapWideSlippage)},
		{name: "a minimum 20.4% under it", job: "swap-minimum-20-percent", want: reject(swapWideSlippage)},
		{name: "a minimum under a thousandth of it", job: "swap-minimum-dust", want: reject(swapNoMinimum)},
		{name: "a minimum of zero", job: "swap-minimum-zero", want: reject(swapNoMinimum)},
		{name: "zero on an inner hop only", job: "swap-inner-minimum-zero"},

		{name: "a maximum 3% over the input", job: "swap-maximum-102.50-usdc"},
		{name: "a maximum 16% over it", job: "swap-maximum-115-usdc", want: review(swapWideSlippage)},
		{name: "a maximum of twice the input", job: "swap-maximum-200-usdc", want: reject(swapWideSlippage)},
		{name: "no maximum", job: "swap-maximum-unbounded", want: reject(swapNoMinimum)},
	})
}
