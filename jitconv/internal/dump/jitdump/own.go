package jitdump

import (
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/framing"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// jitconv adds four types of record, which other readers skip. docs/formats.md describes them.
const (
	// typeInlined comes before a load, and has its rows with their inlined calls.
	typeInlined = 0x6a630000
	// typeCertain comes after one, and limits the times at which it is known to have been there.
	typeCertain = 0x6a630100
	// typeTraits gives a number to some traits, before the first load that has them.
	typeTraits = 0x6a630200
	// typeScript gives a number to the text of a script.
	typeScript = 0x6a630300
)

const (
	ownVersion = 1
	// scriptedVersion is that of a record of typeInlined whose rows also have columns and scripts.
	scriptedVersion = 2
)

// Offsets in those records.
const (
	ownVersionAt = 16
	ownAddrAt    = 24

	inlinedScriptAt = 20
	inlinedTablesAt = 32

	certainLoadTimeAt = 32
	certainFromAt     = 40
	certainUntilAt    = 48
	certainSize       = 56
)

// takeOwn keeps one of jitconv's records, unless it is of a later version.
func (r *reader) takeOwn(record *framing.Record) {
	r.IsObserved = true
	switch version := r.order.U32(record.Data, ownVersionAt); {
	case version != ownVersion && (version != scriptedVersion || record.Type != typeInlined):
		const format = "a record from a later jitconv, of version %d, is skipped; upgrade to use it"
		r.Warnings.Add(diag.KindUnknownRecord, diag.At(record.Offset), fmt.Sprintf(format, version))
	case record.Type == typeInlined:
		r.details.inlined, r.HasInlined = record.Offset, true
	case record.Type == typeScript:
		r.details.scripts[r.order.U32(record.Data, scriptNumberAt)] = &script{record: record.Data}
	case record.Type == typeTraits:
		r.details.takeTraits(record.Data)
	case len(record.Data) >= certainSize:
		r.limits = append(r.limits, record.Data)
	}
}

// applyLimits gives each load the times at which it is certain.
func (r *reader) applyLimits() {
	type load struct{ addr, time uint64 }
	limits := map[load]interval.Range{}
	for _, record := range r.limits {
		of := load{r.order.U64(record, ownAddrAt), r.order.U64(record, certainLoadTimeAt)}
		limit := interval.Range{Lo: r.order.U64(record, certainFromAt), Hi: r.order.U64(record, certainUntilAt)}
		if earlier, hasOne := limits[of]; hasOne {
			limit = limit.Intersect(earlier)
		}
		limits[of] = limit
	}
	for i := 0; i < len(r.Regions) && len(limits) > 0; i++ {
		region := &r.Regions[i]
		if limit, isLimited := limits[load{region.Addr, region.Time}]; isLimited {
			r.details.of(region)
			r.details.certain[region.Detail] = limit
		}
	}
}

// Certain implements [dump.Observations].
func (t *details) Certain(region *dump.Region) interval.Range {
	if limit, isLimited := t.certain[region.Detail]; isLimited {
		return limit
	}
	return interval.Everything()
}
