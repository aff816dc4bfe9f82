import { join } from 'node:path';

import { parseMessages } from '../../nodes/mail/parse/parseMessages';
import { findMisses, fullOptions, readExpectations, readMail } from './compare';

/** Parses each mail that the folder's expected.json lists. True if there were some, and all are right. */
async function check(folder: string): Promise<boolean> {
	const expectations = readExpectations(folder);
	let right = 0;
	for (const [file, expected] of expectations) {
		const options = { ...fullOptions, ...expected.options };
		for await (const message of parseMessages([readMail(join(folder, file))], options)) {
			const misses = findMisses(message, expected);
			for (const miss of misses) console.log(`${file}: ${miss}`);
			if (misses.length === 0) right++;
		}
	}
	console.log(`${right} of ${expectations.length} mails in ${folder} are read right`);
	return right > 0 && right === expectations.length;
}

const [folder] = process.argv.slice(2);
process.exitCode = 1;
if (!folder) console.error('Name a folder that holds mails and their expected.json');
else {
	check(folder).then(
		(passed) => (process.exitCode = passed ? 0 : 1),
		(error: Error) => console.error(`Cannot check ${folder}: ${error.message}`),
	);
}
