"""Go, through `go test` and through gotestsum."""

from tests.runners.shop import Project

LOG = """
package shop

import (
    "os"
    "strings"
)

// Log notes that a test ran, and returns what SCRIPT says for this try of it.
func Log(name string) string {
    earlier, _ := os.ReadFile(os.Getenv("LOG"))
    file, _ := os.OpenFile(os.Getenv("LOG"), os.O_APPEND|os.O_WRONLY, 0)
    defer file.Close()
    file.WriteString(name + "\\n")
    script, try := strings.Split(os.Getenv("SCRIPT"), ","), 0
    for _, line := range strings.Split(string(earlier), "\\n") {
        if line == name && try < len(script)-1 {
            try++
        }
    }
    return script[try]
}
"""
CART = """
package cart

import (
    "os"
    "testing"

    "example.com/shop"
)

var prepared bool

func TestPrepares(t *testing.T) {
    shop.Log("prepares")
    prepared = true
}

func TestSyncs(t *testing.T) {
    got := 4
    switch step := shop.Log("syncs"); {
    case step == "flake":
        got = 3
    case step == "broken":
        got = 7
    case step == "crash":
        os.Exit(3)
    case step == "polluted" && prepared:
        got = 8
    case step == "other", step == "needy" && !prepared:
        t.Fatal("the cart is not ready")
    }
    if got != 4 {
        t.Fatalf("got %d, want 4", got)
    }
}

func TestSyncsTwice(t *testing.T) { shop.Log("syncs twice") }

func TestTotals(t *testing.T) {
    shop.Log("totals")
    if os.Getenv("FAULT") == "later" {
        t.Fatal("the total is wrong")
    }
}
"""


def source(package, code, *imports):
    """A test file that may use `shop.Log`."""
    imported = "".join(f'import "{path}"\n' for path in ("testing", "example.com/shop", *imports))
    return f"package {package}\n{imported}var _ = shop.Log\n{code}\n"


GO = Project(
    needs=["go"],
    command=["go", "test", "-count=1", "-vet=off", "./..."],
    bail=["-failfast"],
    typed="TestSyncs",
    files={
        "go.mod": "module example.com/shop\ngo 1.18\n",
        "log.go": LOG,
        "cart/cart_test.go": CART,
        "pay/pay_test.go": source("pay", 'func TestPays(t *testing.T) { shop.Log("pays") }'),
    },
    faults={
        "load": {"pay/load_test.go": "package pay\nvar _ = missing\n"},
        "late": {"cart/main_test.go": source("cart", "func TestMain(m *testing.M) { m.Run(); os.Exit(1) }", "os")},
        "namesake": {
            "pay/sync_test.go": source("pay", 'func TestSyncs(t *testing.T) { shop.Log("namesake"); t.Fail() }')
        },
    },
    # With -trimpath, a test's folder is no part of the key in Go's build cache.
    environ={"CGO_ENABLED": "0", "GOFLAGS": "-trimpath -buildvcs=false", "GOPROXY": "off"},
)
GOTESTSUM = GO._replace(
    needs=["go", "gotestsum"], command=["gotestsum", "--junitfile", "junit.xml", "--", *GO.command[2:]]
)
PROJECTS = {"go": GO, "gotestsum": GOTESTSUM}
