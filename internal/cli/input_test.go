package cli

import (
	"archive/zip"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

func TestAWorkbookIsRefusedWithItsRemedyByEveryCommandThatReadsATable(t *testing.T) {
	t.Parallel()
	var workbook strings.Builder
	archive := zip.NewWriter(&workbook)
	_, err := archive.Create("xl/workbook.xml")
	servertest.Must(t, err)
	servertest.Must(t, archive.Close())
	p := newPlatform(t)
	p.withBank()
	for _, command := range []string{
		"endpoints import -", "orders diff --file - --reference-column order --since 1d",
		"reconcile diff pay --file - --id-column id", "watches add pay --file -",
	} {
		has(t, p.with("--tenant", "acme").typing(workbook.String()).fails(command), "is not text", ".xlsx as CSV")
	}
}
