import { randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import type {
	IBinaryData,
	IBinaryKeyData,
	IExecuteFunctions,
	INodeExecutionData,
} from 'n8n-workflow';
import pMap from 'p-map';

import { digest } from '../../mail/digest';
import { filterFiles } from '../../mail/mailbox/fileFilter';
import { mailId, type RawMail } from '../../mail/mailbox/mailbox';
import type { Message, MessageFile } from '../../mail/message';
import {
	attachmentTextFields,
	readAttachments,
} from '../../mail/parse/attachmentText/attachmentText';
import { nameAfterSubject } from '../../mail/parse/content/file';
import { pathSegment } from './filePath';
import { BODY_PROPERTY, isForwarded, messageHash, missingBody } from './forAnswering';
import { itemJson, type ItemSource, provenanceOf, TABLE_FIELDS } from './itemJson';
import { fileNotSaved, saveToDirectory } from './saveToDirectory';
import type { ReceiveSettings } from './settings';

const FILES_AT_ONCE = 4;

type Helpers = IExecuteFunctions['helpers'];

async function storeBinaries(
	helpers: Helpers,
	files: MessageFile[],
): Promise<Map<MessageFile, IBinaryData>> {
	const store = async (file: MessageFile): Promise<[MessageFile, IBinaryData]> => {
		const { content, fileName, contentType, contentId } = file;
		const data = await helpers.prepareBinaryData(content, fileName, contentType);
		return [file, contentId ? { ...data, contentId } : data];
	};
	return new Map(await pMap(new Set(files), store, { concurrency: FILES_AT_ONCE }));
}

/** Gives the full path of each file, or none unless Attachments is Save to Directory. */
async function saveFiles(
	helpers: Helpers,
	source: ItemSource,
	files: Array<Pick<MessageFile, 'fileName' | 'content' | 'origin'>>,
	{ keepsName = false } = {},
): Promise<string[]> {
	const { mail, message, settings } = source;
	const target = settings.saveTo;
	if (!target || files.length === 0) return [];
	const mailName = message.messageId || `no-id-${digest(mail.bytes, 32)}`;
	const list = files.map(({ fileName, content, origin }) => {
		const path = target.filePath({ ...provenanceOf({ origin }, source), fileName, mailName });
		return { path: keepsName ? path.with(-1, fileName) : path, content };
	});
	return await saveToDirectory(helpers, target, list);
}

async function storeOriginal(helpers: Helpers, source: ItemSource): Promise<IBinaryData> {
	const { place, entry, bytes } = source.mail;
	const { subject, receivedDate } = source.message;
	// Subjects repeat, one email can arrive twice, and some POP3 servers use a UID again.
	const code = digest([mailId(place, entry.uid), digest(bytes, 32)], 12);
	const fileName = pathSegment(nameAfterSubject(subject, 'eml').replace(/\.eml$/, ` ${code}.eml`));
	const data = await helpers.prepareBinaryData(bytes, fileName, 'message/rfc822');
	// For Append. They travel with the file, as Simple has neither and any node may replace the JSON.
	data.flags = entry.flags.join(' ');
	data.receivedDate = (entry.receivedDate ?? receivedDate)?.toISOString();
	// The name in a File Path such as {date}.pdf is meant for the attachments.
	const [saved] = await saveFiles(helpers, source, [{ fileName, content: bytes }], {
		keepsName: true,
	});
	return saved ? { ...data, directory: dirname(saved) } : data;
}

/** The original and the body, where they are wanted. Each of the mail's items gets them. */
async function storeSources(host: IExecuteFunctions, source: ItemSource): Promise<IBinaryKeyData> {
	const { mail, message, settings } = source;
	const binary: IBinaryKeyData = {};
	if (settings.includeRaw && !mail.incomplete)
		binary.raw = await storeOriginal(host.helpers, source);
	const body = missingBody(host, message, settings);
	if (!body) return binary;
	const { content, contentType } = body;
	const name = pathSegment(
		nameAfterSubject(message.subject, contentType === 'text/html' ? 'html' : 'txt'),
	);
	const data = await host.helpers.prepareBinaryData(Buffer.from(content), name, contentType);
	if (settings.output === 'compact') {
		for (const field of ['cc', 'replyTo', 'references'] as const)
			data[field] = TABLE_FIELDS[field](source) as string;
	}
	return { ...binary, [BODY_PROPERTY]: data };
}

/** Stores one mail's files and gives its items: at least one, so that no mail goes unseen. */
export async function mailItems(
	host: IExecuteFunctions,
	mail: RawMail,
	message: Message,
	settings: ReceiveSettings,
): Promise<INodeExecutionData[]> {
	const { kept, skipped } = filterFiles(message.files, settings.fileFilter);
	const source: ItemSource = { mail, message, settings, files: [], skippedFiles: skipped };
	const isBinary = settings.attachments === 'binary';
	// A later Forward shows these in the HTML, whether or not the options keep them as files.
	const images = message.files.filter(
		({ inline, contentId, origin }) => inline && contentId && !origin && isForwarded(host),
	);
	const { maxAttachmentText, parse } = settings;
	const signal = host.getExecutionCancelSignal();
	const [[binaries, paths, sources], texts] = await Promise.all([
		Promise.all([
			storeBinaries(host.helpers, isBinary ? [...kept, ...images] : images),
			saveFiles(host.helpers, source, kept),
			storeSources(host, source),
		]).catch((error: unknown) => Promise.reject(fileNotSaved(error))),
		maxAttachmentText && readAttachments(kept, maxAttachmentText, parse, signal),
	]);
	const pathOf = new Map(kept.map((file, index) => [file, paths[index] ?? '']));

	const split = settings.itemPerAttachment && kept.length > 0;
	// Tells Append that these items are one email.
	if (split && sources.raw) sources.raw.splitId = randomUUID();
	return (split ? kept.map((file) => [file]) : [kept]).map((group) => {
		const binary: IBinaryKeyData = {};
		const files = group.map((file, index) => {
			const binaryProperty = isBinary ? `attachment_${index}` : '';
			if (isBinary) binary[binaryProperty] = { ...binaries.get(file)! };
			return { ...file, binaryProperty, path: pathOf.get(file)! };
		});
		const others = images.filter((file) => !(isBinary && group.includes(file)));
		for (const [index, file] of others.entries())
			binary[`inline_${index}`] = { ...binaries.get(file)! };
		for (const [name, data] of Object.entries(sources)) binary[name] = { ...data };
		const json = itemJson({ ...source, files });
		if (texts)
			Object.assign(json, attachmentTextFields(group.flatMap((file) => texts.get(file) ?? [])));
		if (binary[BODY_PROPERTY]) binary[BODY_PROPERTY].messageHash = messageHash(json.message);
		return Object.keys(binary).length > 0 ? { json, binary } : { json };
	});
}
