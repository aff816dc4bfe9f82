import type { Message, MessageFile, ParseOptions } from '../message';

export interface ParseRequest {
	bytes: Uint8Array;
	/** Without any, the bytes are an mbox, and the answer is its emails. */
	options?: ParseOptions;
}

/** A message on its way between threads. Each text travels once, and its index stands in its places. */
export interface PackedMessage {
	message: Message;
	texts: string[];
}

/** Below this, a Buffer may be a slice of Node's shared pool, which cannot be handed over. */
const POOLED_BYTES = 64 * 1024;

export function pack(message: Message): { packed: PackedMessage; transfer: ArrayBuffer[] } {
	const texts: string[] = [];
	replaceTexts(message, (text) => {
		const index = texts.indexOf(text);
		return String(index < 0 ? texts.push(text) - 1 : index);
	});
	message.files.forEach(ownBytes);
	const transfer = new Set(message.files.map(({ content }) => content.buffer as ArrayBuffer));
	return { packed: { message, texts }, transfer: [...transfer] };
}

export function unpack({ message, texts }: PackedMessage): Message {
	replaceTexts(message, (index) => texts[Number(index)]);
	for (const file of message.files) file.content = asBuffer(file.content);
	return message;
}

/** Threads pass a Buffer as a plain Uint8Array. */
export function asBuffer({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
	return Buffer.from(buffer, byteOffset, byteLength);
}

function replaceTexts(message: Message, replace: (text: string) => string): void {
	const { body, detail } = message;
	message.body = { ...body, content: replace(body.content) };
	if (!detail) return;
	for (const field of ['text', 'html', 'newText'] as const) detail[field] = replace(detail[field]);
	for (const part of detail.bodyParts) part.content = replace(part.content);
}

/** Gives the file memory of its own, unless it fills most of its buffer: a view keeps all of that alive. */
export function ownBytes(file: MessageFile): void {
	const { length, buffer } = file.content;
	if (length >= POOLED_BYTES && length * 2 > buffer.byteLength) return;
	file.content = asBuffer(new Uint8Array(file.content));
}
