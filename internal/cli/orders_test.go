package cli

import "testing"

func TestOrdersArePutShownListedAndDeleted(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.withBank().put("p1", "approved", 600, "USD")
	user := p.with("--tenant", "acme")
	has(t, user.ok("orders put 007 --amount 10.00 --currency usd --expires 2d --checkout pay=p1"),
		"Amount 10.00 USD", "(in 2d0h)")
	has(t, user.until("orders show 007", "partly_paid"), "Paid 6.00 USD", "p1 pay paid 6.00 USD")
	has(t, user.ok("orders put --amount 1500 --currency CLP", "2026/1 #a"), "Order 2026/1 #a", "It has no payments")

	lacks(t, user.ok("orders list --state open --since 1h"), "007 ")
	has(t, user.ok("orders list --until 1h"), "No orders")
	has(t, user.ok("orders list --format csv"), "reference,state,amount", "'007,partly_paid,10.00,6.00,0,USD")

	for _, amount := range []string{"1.000", "12,50", "0", "much"} {
		has(t, user.fails("orders put A-1 --currency USD --amount "+amount), "--amount", "1234.56")
	}
	has(t, user.fails("orders put A-1 --amount 5000 --currency USD"), "as 5000.00 or as 50.00")
	has(t, user.fails("orders put A-1 --amount 1 --currency pesos"), "--currency")
	has(t, user.fails("orders put A-1 --amount 1.00 --currency USD --checkout p1"), "--checkout")
	has(t, user.fails("orders put A-1 --amount 1.00 --currency USD --checkout stripe=p1"),
		"no source stripe in the key's environment, which is ")

	has(t, user.fails("orders put A-1 --amount 1.00 --currency USD --checkout", "pay=p1 "), "end with a space")
	has(t, user.fails("watches add pay", " p1"), "end with a space")

	has(t, user.ok("orders delete 007"), "Deleted the order 007")
	has(t, user.fails("orders show 007"), "404")
}
