import { stat } from 'node:fs/promises';
import { basename, isAbsolute, relative, resolve, sep } from 'node:path';
import type { IExecuteFunctions } from 'n8n-workflow';
import { detectMimeType } from 'nodemailer/lib/mime-funcs';

import type { OutgoingFile } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import { expandHome } from '../../shared/parameters/readValue';

function isInside(directory: string, path: string): boolean {
	const way = relative(directory, path);
	return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

/** The file of that name in the directory, if there is one. Links may not lead out of it. */
export async function directoryFile(
	{ helpers }: IExecuteFunctions,
	typedDirectory: string,
	name: string,
): Promise<OutgoingFile | undefined> {
	if (typedDirectory === '') return undefined;
	const given = resolve(expandHome(typedDirectory));
	const directory = await helpers.resolvePath(given).catch(() => given);
	const asked = resolve(directory, name);
	const notAllowed = (reason: string, advice: string): MailError =>
		new MailError('ATTACHMENT_NOT_ALLOWED', `The attachment "${name}" ${reason}`, { advice });
	const outside = (): MailError =>
		notAllowed("is outside 'Attachment Directory'", 'Move the file there, or change the option.');
	// Before the disk is asked, so that an item cannot learn which files exist elsewhere.
	if (!isInside(directory, asked) && !isInside(given, asked)) throw outside();
	const path = await helpers.resolvePath(asked).catch(() => undefined);
	if (!path) return undefined;
	if (!isInside(directory, path)) throw outside();
	if (helpers.isFilePathBlocked(path)) {
		const advice =
			"Choose an 'Attachment Directory' inside N8N_RESTRICT_FILE_ACCESS_TO (~/.n8n-files by default).";
		throw notAllowed('is in a place that n8n does not allow', advice);
	}
	const found = await stat(path).catch(() => undefined);
	if (!found?.isFile()) return undefined;
	return {
		fileName: basename(asked),
		contentType: detectMimeType(basename(asked)),
		size: found.size,
		read: async () => Buffer.concat(await (await helpers.createReadStream(path)).toArray()),
	};
}
