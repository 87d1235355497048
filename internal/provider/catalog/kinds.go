package catalog

import (
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/adyen"
	"github.com/chasqui-hooks/chasqui/internal/provider/chasqui"
	"github.com/chasqui-hooks/chasqui/internal/provider/github"
	"github.com/chasqui-hooks/chasqui/internal/provider/hmac"
	"github.com/chasqui-hooks/chasqui/internal/provider/mercadopago"
	"github.com/chasqui-hooks/chasqui/internal/provider/mollie"
	"github.com/chasqui-hooks/chasqui/internal/provider/paddle"
	"github.com/chasqui-hooks/chasqui/internal/provider/paypal"
	"github.com/chasqui-hooks/chasqui/internal/provider/razorpay"
	"github.com/chasqui-hooks/chasqui/internal/provider/shopify"
	"github.com/chasqui-hooks/chasqui/internal/provider/square"
	"github.com/chasqui-hooks/chasqui/internal/provider/standard"
	"github.com/chasqui-hooks/chasqui/internal/provider/stripe"
)

var kinds = []provider.Kind{
	chasqui.Kind,
	standard.Kind,
	stripe.Kind,
	mercadopago.Kind,
	paypal.Kind,
	adyen.Kind,
	mollie.Kind,
	paddle.Kind,
	razorpay.Kind,
	square.Kind,
	github.Kind,
	shopify.Kind,
	hmac.Kind,
}
