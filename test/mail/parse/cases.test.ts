import { join } from 'node:path';

import { findMisses, readExpectations, readMail } from '../../conformance/compare';
import { parse } from './samples';

const folder = join(__dirname, 'cases');

test.each(readExpectations(folder))('%s', async (file, expected) => {
	expect(findMisses(await parse(readMail(join(folder, file)), expected.options), expected)).toEqual(
		[],
	);
});

test('the comparison notices each kind of miss', async () => {
	const misses = findMisses(await parse('Subject: a\n\ntext'), {
		subject: 'b',
		from: ['a@example.com'],
		to: ['a@example.com'],
		date: '2026-01-01T00:00:00.000Z',
		textIncludes: ['other'],
		textLacks: ['text'],
		newTextIncludes: ['other'],
		attachments: [{ fileName: 'winmail.dat', sha256: '0' }],
		bounce: [{ recipient: 'a@example.com', action: 'failed' }],
	});
	expect(misses).toHaveLength(9);
});
