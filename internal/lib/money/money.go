// Package money turns amounts into the minor units of ISO 4217, by exact decimal arithmetic.
package money

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Max is the largest amount. Every JSON reader holds it exactly.
const Max = 1<<53 - 1

// The reasons why text is no amount.
var (
	ErrNotANumber = errors.New("it is not a plain decimal number of zero or more")
	ErrTooPrecise = errors.New("it has more decimals than its currency")
	ErrTooLarge   = errors.New("it is too large")
)

// decimal bounds the digits and the exponent, so that no text can ask for a huge number.
var decimal = regexp.MustCompile(`^\d{1,40}(\.\d{1,40})?([eE][+-]?\d{1,2})?$`)

// Shift multiplies a decimal number by a power of ten. The result must be whole, since nothing is rounded.
func Shift(text string, places int) (int64, error) {
	if !decimal.MatchString(text) {
		return 0, ErrNotANumber
	}
	amount, _ := new(big.Rat).SetString(text)
	factor, _ := new(big.Rat).SetString("1e" + strconv.Itoa(places))
	switch amount.Mul(amount, factor); {
	case !amount.IsInt():
		return 0, ErrTooPrecise
	case amount.Num().Cmp(big.NewInt(Max)) > 0:
		return 0, ErrTooLarge
	}
	return amount.Num().Int64(), nil
}

// Format writes an amount in major units, as in "12.50". Without a known currency it stays in minor ones.
func Format(amount int64, currency string) string {
	places, _ := Decimals(currency)
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	return new(big.Rat).SetFrac(big.NewInt(amount), unit).FloatString(places)
}

// Text writes an amount with its currency, as in "12.50 USD". If the decimals are not known it says so, or 1250 would
// be taken for 1250.00.
func Text(amount int64, currency string) string {
	figure := Format(amount, currency)
	if _, known := Decimals(currency); known {
		return figure + " " + currency
	}
	return strings.TrimSuffix(figure+" minor units of "+currency, " of ")
}

var code = regexp.MustCompile(`^[A-Z]{3}$`)

// IsCode reports whether text is spelt as a currency's code.
func IsCode(text string) bool { return code.MatchString(text) }

// Decimals returns how many decimals ISO 4217 gives a currency.
func Decimals(currency string) (places int, known bool) {
	for places, codes := range byDecimals {
		if IsCode(currency) && strings.Contains(codes, currency) {
			return places, true
		}
	}
	return 0, false
}

// byDecimals follows ISO 4217, with some withdrawn codes that old payments have, and with CNH, under which
// providers take offshore yuan. Locale data cannot stand in for it: CLDR gives the decimals that people write,
// such as none for COP, IDR and MGA.
var byDecimals = [...]string{
	0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
	2: `AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BOV BRL BSD BTN BWP BYN BZD CAD CDF CHE CHF
		CHW CNH CNY COP COU CRC CUC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HRK
		HTG HUF IDR ILS INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR
		MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK SGD SHP
		SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD USN UYU UZS VED VES WST XCD XCG YER
		ZAR ZMW ZWG ZWL`,
	3: "BHD IQD JOD KWD LYD OMR TND",
	4: "CLF UYW",
}
