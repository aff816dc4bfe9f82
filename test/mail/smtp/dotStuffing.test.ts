import fc from 'fast-check';

import { stuffDots } from '../../../nodes/mail/smtp/SmtpSession';

test('doubles the dots that start a line, wherever the chunks are cut', () => {
	const chunk = fc.string({ unit: fc.constantFrom('.', '\n', 'a') });
	fc.assert(
		fc.property(fc.array(chunk), (chunks) => {
			const stuffed = Buffer.concat([...stuffDots(chunks.map((text) => Buffer.from(text)))]);
			expect(String(stuffed)).toBe(chunks.join('').replace(/^\./gm, '..'));
		}),
		{ seed: 1, numRuns: 500 },
	);
});
