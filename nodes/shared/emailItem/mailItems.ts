import { hash } from 'node:crypto';
import type { IBinaryData, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';
import pMap from 'p-map';

import { filterFiles } from '../../mail/mailbox/fileFilter';
import type { RawMail } from '../../mail/mailbox/rawMail';
import type { Message, MessageFile } from '../../mail/message';
import { itemJson } from './itemJson';
import { fileNotSaved, saveToDirectory } from './saveToDirectory';
import type { ReceiveSettings } from './settings';

const FILES_AT_ONCE = 4;

type Helpers = IExecuteFunctions['helpers'];

interface StoredFile {
	file: MessageFile;
	data?: IBinaryData;
	path?: string;
}

async function storeFiles(
	helpers: Helpers,
	mail: RawMail,
	message: Message,
	{ attachments: target, fileFilter }: ReceiveSettings,
): Promise<StoredFile[]> {
	const files = filterFiles(message.files, fileFilter);
	if (files.length === 0 || target.type === 'none') return files.map((file) => ({ file }));
	if (target.type === 'directory') {
		const name = message.messageId || `no-id-${hash('sha256', mail.bytes).slice(0, 32)}`;
		const paths = await saveToDirectory(helpers, target, name, files);
		return files.map((file, index) => ({ file, path: paths[index] }));
	}
	return await pMap(
		files,
		async (file) => ({
			file,
			data: await helpers.prepareBinaryData(file.content, file.fileName, file.contentType),
		}),
		{ concurrency: FILES_AT_ONCE },
	);
}

async function storeRaw(helpers: Helpers, mail: RawMail): Promise<IBinaryData | undefined> {
	if (mail.incomplete) return undefined;
	return await helpers.prepareBinaryData(mail.bytes, 'message.eml', 'message/rfc822');
}

/** Stores one mail's files and gives its items: at least one, so that no mail goes unseen. */
export async function mailItems(
	helpers: Helpers,
	mail: RawMail,
	message: Message,
	settings: ReceiveSettings,
): Promise<INodeExecutionData[]> {
	const [stored, raw] = await Promise.all([
		storeFiles(helpers, mail, message, settings),
		settings.includeRaw ? storeRaw(helpers, mail) : undefined,
	]).catch((error: unknown) => {
		throw fileNotSaved(error);
	});
	const split = settings.itemPerAttachment && stored.length > 0;
	return (split ? stored.map((file) => [file]) : [stored]).map((group) => {
		const binary: Record<string, IBinaryData> = {};
		const files = group.map(({ file, data, path = '' }, index) => {
			const binaryProperty = data ? `attachment_${index}` : '';
			if (data)
				binary[binaryProperty] = file.contentId ? { ...data, contentId: file.contentId } : data;
			return { ...file, binaryProperty, path };
		});
		if (raw) binary.raw = { ...raw };
		const json = itemJson(mail, message, files, settings);
		return Object.keys(binary).length > 0 ? { json, binary } : { json };
	});
}
