import { freeMail } from '../../../nodes/mail/mailbox/mailbox';

const free = (bytes: Buffer) => freeMail({ bytes } as any);

test('a mail with memory of its own is freed, also twice', () => {
	const bytes = Buffer.alloc(100_000);
	free(bytes);
	free(bytes);
	expect(bytes.buffer.byteLength).toBe(0);
});

test('a mail that shares its memory leaves its neighbours whole', () => {
	const both = Buffer.alloc(100_000, 'a');
	free(both.subarray(0, 99_000));
	expect(both.toString('latin1', 99_000)).toBe('a'.repeat(1000));
});
