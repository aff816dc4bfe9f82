import type { IBinaryKeyData, IExecuteFunctions } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import { textField } from '../../../shared/parameters/plainFields';

export const inputFileField = textField('binaryProperty', 'Input Binary Field', {
	default: 'data',
	required: true,
	hint: 'The name of the input binary field that holds the email file',
});

export const INCLUDE_ORIGINAL =
	"For a received email itself, turn on 'Include Original' in the node that receives it. There is no original under 'Headers Only', or for an email above 'Max Email Size'.";

/** The received email's original, else the only file that is named or typed as an email, else the only file. */
function findEmailFile(binaries: IBinaryKeyData): string | undefined {
	if (binaries.raw) return 'raw';
	const all = Object.keys(binaries);
	const emails = all.filter((name) => {
		const { fileName = '', mimeType } = binaries[name];
		return /\.(eml|msg|mbox)$/i.test(fileName) || mimeType === 'message/rfc822';
	});
	return [emails, all].find((names) => names.length === 1)?.[0];
}

export function inputBinaryField(host: IExecuteFunctions, itemIndex: number): string {
	const value = host.getNodeParameter(inputFileField.name, itemIndex) as string;
	const named = typeof value === 'string' ? value.trim() : value;
	const { json, binary: binaries = {} } = host.getInputData()[itemIndex];
	// A name that was typed is never replaced, so that a typo shows.
	const isOpen = named === inputFileField.default && !binaries[named];
	const property = (isOpen && findEmailFile(binaries)) || named;
	try {
		host.helpers.assertBinaryData(itemIndex, property);
		return property;
	} catch {
		const present = Object.keys(binaries).join(', ') || 'none';
		const cause = json.unreadable ? `. Its email is unreadable: ${json.unreadable}` : '';
		const message = `Item ${itemIndex} has no binary field "${property}"${cause}`;
		throw new MailError('INVALID_INPUT', message, {
			advice: `Set 'Input Binary Field' to the field with the email. The item has: ${present}. ${INCLUDE_ORIGINAL}`,
		});
	}
}

export async function readInputFile(host: IExecuteFunctions, itemIndex: number): Promise<Buffer> {
	return await host.helpers.getBinaryDataBuffer(itemIndex, inputBinaryField(host, itemIndex));
}
