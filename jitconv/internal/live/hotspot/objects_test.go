package hotspot

import "bytes"

// This file puts methods and code into an image.

func (im *image) symbol(text string) uint64 {
	return im.add(append(order.AppendUint16(nil, uint16(len(text))), text...))
}

// pack appends a number as HotSpot's debug data has it.
func (im *image) pack(b []byte, n uint32) []byte {
	bias := uint32(0)
	if im.version >= 20 {
		bias = 1
	}
	for low := 192 - bias; n >= low; n >>= 6 {
		n -= low
		b = append(b, byte(192+n%64))
	}
	return append(b, byte(n+bias))
}

const bytecodeCount = 40

// addMethod adds one to a class of its own. Its lines are first, first+1 from bytecode 10 on, and first-1 from 30 on.
func (im *image) addMethod(class, name, descriptor string, first uint32) uint64 {
	holder := im.set(im.object("InstanceKlass", values{"_source_file_name_index": 3}), "Klass", values{"_name": im.symbol(class)})
	slots := words(0, im.symbol(name), im.symbol(descriptor), im.symbol("File.java"))
	pool := im.add(append(make([]byte, im.sizes["ConstantPool"]), slots...))
	im.set(pool, "ConstantPool", values{"_pool_holder": holder, "_source_file_name_index": 3})

	const large, minusTwo = 255, 3
	body := make([]byte, im.sizes["ConstMethod"]+bytecodeCount)
	body = im.pack(im.pack(append(body, large), 0), 2*first)
	body = im.pack(im.pack(append(body, 10<<3|1, large), 2*20), minusTwo)
	constant := im.set(im.add(body), "ConstMethod", values{
		"_constants": pool, "_constMethod_size": uint64(len(body))/wordSize + 1, "_code_size": bytecodeCount,
		"_name_index": 1, "_signature_index": 2, "_max_stack": 4, "_flags": 1, "_flags._flags": 1,
	})
	return im.object("Method", values{"_constMethod": constant})
}

// setConstants gives a method's class a pool of texts. The first three are the method's name, descriptor and file.
func (im *image) setConstants(method uint64, texts ...string) {
	constant := order.Uint64(im.data[method-imageBase:])
	former := order.Uint64(im.data[constant-imageBase:])
	content := append(bytes.Clone(im.data[former-imageBase:][:im.sizes["ConstantPool"]]), words(0)...)
	tags := make([]byte, im.fields["Array<u1>::_data"].Offset+1)
	for _, text := range texts {
		content, tags = append(content, words(im.symbol(text))...), append(tags, 1)
	}
	pool := im.set(im.add(content), "ConstantPool", values{"_tags": im.add(tags), "_length": uint64(len(texts) + 1)})
	im.set(constant, "ConstMethod", values{"_constants": pool})
}

// dropSource makes a method one of a generated class, which has no file and no lines.
func (im *image) dropSource(method uint64) {
	constant := im.set(order.Uint64(im.data[method-imageBase:]), "ConstMethod", values{"_flags": 0})
	im.set(order.Uint64(im.data[constant-imageBase:]), "ConstantPool", values{"_source_file_name_index": 0})
}

func (im *image) bytecodesOf(method uint64) uint64 {
	return order.Uint64(im.data[method-imageBase:]) + im.sizes["ConstMethod"]
}

func (im *image) blobIn(segment uint64) uint64 {
	return im.cache + segment*segmentSize + im.sizes["HeapBlock"]
}

// installStub fills one segment, and returns the address of its code.
func (im *image) installStub(segment uint64, name string, code []byte) uint64 {
	blob, start := im.blobIn(segment), im.sizes["nmethod"]
	end := start + uint64(len(code))
	im.write(im.segments+segment, []byte{0})
	im.set(im.cache+segment*segmentSize, "HeapBlock::Header", values{"_length": 1, "_used": 1})
	im.write(blob+start, code)
	im.set(blob, "CodeBlob", values{
		"_name": im.text(name), "_size": segmentSize - im.sizes["HeapBlock"],
		"_code_offset": start, "_data_offset": end, "_code_begin": blob + start, "_code_end": blob + end,
	})
	return blob + start
}

func (im *image) free(segment uint64) {
	im.set(im.cache+segment*segmentSize, "HeapBlock::Header", values{"_used": 0})
}

// A stretch is the code up to an offset. Its scopes start with the outermost.
type stretch struct {
	end    uint32
	scopes []scope
}

type scope struct {
	method uint64
	bci    uint32
}

// These offsets are those of compiledCode.
const afterPush, afterFrame, afterCall, afterAdd, afterPop = 1, 5, 14, 22, 23

const compiledFrameSize = 48

var compiledCode = bytes.Join([][]byte{
	{0x55},                   // push rbp
	{0x48, 0x83, 0xec, 0x20}, // sub rsp, 32
	{0x90, 0x90, 0x90, 0x90},
	{0xe8, 0, 0, 0, 0}, // call
	{0x90, 0x90, 0x90, 0x90},
	{0x48, 0x83, 0xc4, 0x20}, // add rsp, 32
	{0x5d},                   // pop rbp
	{0xc3},                   // ret
}, nil)

// compile fills one segment with a method, and returns the address of its code.
func (im *image) compile(segment, id uint64, stretches ...stretch) uint64 {
	var metadata []byte
	scopes, descriptors := []byte{0}, words(0xffffffff)
	for _, s := range stretches {
		caller := 0
		for _, in := range s.scopes {
			at := len(scopes)
			metadata = append(metadata, words(in.method)...)
			scopes = im.pack(im.pack(im.pack(scopes, uint32(caller)), uint32(len(metadata)/wordSize)), in.bci+1)
			caller = at
		}
		descriptors = order.AppendUint32(order.AppendUint32(descriptors, s.end), uint32(caller))
	}

	blob, code := im.blobIn(segment), im.installStub(segment, "nmethod", compiledCode)
	metadataAt := code - blob + uint64(len(compiledCode))
	im.set(blob, "CodeBlob", values{"_frame_size": compiledFrameSize / wordSize})
	im.set(blob, "nmethod", values{
		"_method": stretches[0].scopes[0].method, "_compile_id": id, "_comp_level": 4,
		"_stub_offset": metadataAt, "_verified_entry_point": code,
	})
	if im.version >= 25 {
		im.set(blob, "CodeBlob", values{"_mutable_data": im.add(metadata), "_mutable_data_size": uint64(len(metadata))})
		im.set(blob, "nmethod", values{
			"_immutable_data": im.add(append(descriptors, scopes...)), "_scopes_data_offset": uint64(len(descriptors)),
			"_immutable_data_size": uint64(len(descriptors) + len(scopes)),
		})
		return code
	}
	scopesAt := metadataAt + uint64(len(metadata))
	descriptorsAt := scopesAt + uint64(len(scopes))
	im.write(blob+metadataAt, bytes.Join([][]byte{metadata, scopes, descriptors}, nil))
	im.set(blob, "nmethod", values{
		"_metadata_offset": metadataAt, "_scopes_data_offset": scopesAt, "_scopes_data_begin": blob + scopesAt,
		"_scopes_pcs_offset": descriptorsAt, "_dependencies_offset": descriptorsAt + uint64(len(descriptors)),
	})
	return code
}
