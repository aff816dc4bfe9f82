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
import type { DirectoryTarget, ReceiveSettings } from './settings';

const FILES_AT_ONCE = 4;

type Helpers = IExecuteFunctions['helpers'];

interface StoredFile {
	file: MessageFile;
	data?: IBinaryData;
	path?: string;
}

async function storeBinary(helpers: Helpers, file: MessageFile): Promise<IBinaryData> {
	const { content, fileName, contentType, contentId } = file;
	const data = await helpers.prepareBinaryData(content, fileName, contentType);
	return contentId ? { ...data, contentId } : data;
}

function pathOf(
	file: Pick<MessageFile, 'fileName' | 'origin'>,
	source: ItemSource,
	target: DirectoryTarget,
): string[] {
	const mailName = source.message.messageId || `no-id-${digest(source.mail.bytes, 32)}`;
	return target.filePath({ ...provenanceOf(file, source), fileName: file.fileName, mailName });
}

async function storeFiles(
	helpers: Helpers,
	source: ItemSource,
	files: MessageFile[],
): Promise<StoredFile[]> {
	const target = source.settings.attachments;
	if (files.length === 0 || target.type === 'none') return files.map((file) => ({ file }));
	if (target.type === 'directory') {
		const list = files.map((file) => ({
			path: pathOf(file, source, target),
			content: file.content,
		}));
		const paths = await saveToDirectory(helpers, target, list);
		return files.map((file, index) => ({ file, path: paths[index] }));
	}
	return await pMap(files, async (file) => ({ file, data: await storeBinary(helpers, file) }), {
		concurrency: FILES_AT_ONCE,
	});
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
	const target = source.settings.attachments;
	if (target.type !== 'directory') return data;
	// The name in a File Path such as {date}.pdf is meant for the attachments.
	const path = pathOf({ fileName }, source, target).with(-1, fileName);
	const [saved] = await saveToDirectory(helpers, target, [{ path, content: bytes }]);
	return { ...data, directory: dirname(saved) };
}

/** The original and the body, where they are wanted. Each of the mail's items gets them. */
async function storeSources(host: IExecuteFunctions, source: ItemSource): Promise<IBinaryKeyData> {
	const { mail, message, settings } = source;
	const binary: IBinaryKeyData = {};
	if (settings.includeRaw && !mail.incomplete)
		binary.raw = await storeOriginal(host.helpers, source);
	const body = missingBody(host, message, settings);
	if (body) {
		const { content, contentType } = body;
		const data = await host.helpers.prepareBinaryData(
			Buffer.from(content),
			pathSegment(nameAfterSubject(message.subject, contentType === 'text/html' ? 'html' : 'txt')),
			contentType,
		);
		if (settings.output === 'compact') {
			for (const name of ['cc', 'replyTo', 'references'] as const) {
				data[name] = TABLE_FIELDS[name](source) as string;
			}
		}
		binary[BODY_PROPERTY] = data;
	}
	return binary;
}

/** The images that a later Forward shows in the HTML, whether or not the options keep them as files. */
async function storeInlineImages(
	host: IExecuteFunctions,
	{ files }: Message,
	stored: StoredFile[],
): Promise<IBinaryData[]> {
	if (!isForwarded(host)) return [];
	const binaries = new Map(stored.map(({ file, data }) => [file, data]));
	return await pMap(
		files.filter(({ inline, contentId, origin }) => inline && contentId && !origin),
		async (file) => binaries.get(file) ?? (await storeBinary(host.helpers, file)),
		{ concurrency: FILES_AT_ONCE },
	);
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
	const notSaved = (error: unknown): never => {
		throw fileNotSaved(error);
	};
	const { maxAttachmentText, parse } = settings;
	const signal = host.getExecutionCancelSignal();
	const [stored, sources, texts] = await Promise.all([
		storeFiles(host.helpers, source, kept).catch(notSaved),
		storeSources(host, source).catch(notSaved),
		maxAttachmentText && readAttachments(kept, maxAttachmentText, parse, signal),
	]);
	const images = await storeInlineImages(host, message, stored).catch(notSaved);

	const split = settings.itemPerAttachment && stored.length > 0;
	// Tells Append that these items are one email.
	if (split && sources.raw) sources.raw.splitId = randomUUID();
	return (split ? stored.map((file) => [file]) : [stored]).map((group) => {
		const binary: IBinaryKeyData = {};
		const files = group.map(({ file, data, path = '' }, index) => {
			const binaryProperty = data ? `attachment_${index}` : '';
			if (data) binary[binaryProperty] = data;
			return { ...file, binaryProperty, path };
		});
		const attached = new Set(Object.values(binary));
		for (const [index, data] of images.filter((data) => !attached.has(data)).entries()) {
			binary[`inline_${index}`] = { ...data };
		}
		for (const [name, data] of Object.entries(sources)) binary[name] = { ...data };
		const json = itemJson({ ...source, files });
		if (texts) {
			Object.assign(json, attachmentTextFields(group.flatMap(({ file }) => texts.get(file) ?? [])));
		}
		if (binary[BODY_PROPERTY]) binary[BODY_PROPERTY].messageHash = messageHash(json.message);
		return Object.keys(binary).length > 0 ? { json, binary } : { json };
	});
}
