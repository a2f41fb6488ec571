package perfdata

import "math"

// DropStacks makes the recording one with call chains in place of stack dumps. Every
// sample that has a dump must then be written with [Writer.WriteSample].
func (w *Writer) DropStacks() {
	w.dropsStacks = true
	for _, attr := range w.attrs {
		if has := u64(attr, attrSampleTypeAt); has&sampleUserStack != 0 && len(attr) >= attrKnownSize {
			order.PutUint64(attr[attrSampleTypeAt:], has&^sampleUserStack|sampleCallChain)
			order.PutUint64(attr[attrFlagsAt:], u64(attr, attrFlagsAt)&^flagNoUserChain)
			order.PutUint32(attr[attrUserStackAt:], 0)
		}
	}
}

// AppendTrimmed appends a record, without the unused room in a sample's copy of the stack. The kernel
// reserves the whole size that was asked for. One spare word stays, to show that the copy ended early.
func (r *Record) AppendTrimmed(b []byte) []byte {
	var s Sample
	if r.Type != RecordSample || !r.DecodeSample(&s) || len(s.Stack)+8 >= s.StackLimit() {
		return append(b, r.Data...)
	}
	start, size := len(b), len(s.Stack)&^7+8
	b = order.AppendUint64(append(b, r.Data[:s.stackField.from]...), uint64(size))
	b = append(append(b, s.Stack...), make([]byte, size-len(s.Stack))...)
	b = order.AppendUint64(b, uint64(len(s.Stack)))
	return closeRecord(append(b, r.Data[s.stackField.to:]...), start)
}

// WriteSample adds the sample s, which was decoded from r. Unless userChain is empty,
// it takes the place of the call chain in user space, marker and all.
func (w *Writer) WriteSample(r *Record, s *Sample, userChain []uint64) error {
	dropsStack := w.dropsStacks && s.Event.sampleType&sampleUserStack != 0
	changesChain := s.Event.HasCallChains() && (len(userChain) > 0 || s.mended)
	if !dropsStack && !changesChain {
		return w.Write(r.Data)
	}
	chain, stack := s.chain, field{len(r.Data), len(r.Data)}
	if len(userChain) > 0 {
		chain = s.kernelChain()
	}
	if dropsStack {
		stack = s.stackField
	}
	others := len(r.Data) - (s.chainField.to - s.chainField.from) - (stack.to - stack.from)
	room := (math.MaxUint16-others-len(chain))/8 - 1
	userChain = userChain[:min(len(userChain), max(room, 0))]

	b := append(w.sample[:0], r.Data[:s.chainField.from]...)
	b = append(order.AppendUint64(b, uint64(len(chain)/8+len(userChain))), chain...)
	for _, word := range userChain {
		b = order.AppendUint64(b, word)
	}
	b = append(b, r.Data[s.chainField.to:stack.from]...)
	w.sample = closeRecord(append(b, r.Data[stack.to:]...), 0)
	return w.Write(w.sample)
}
