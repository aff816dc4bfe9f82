import { pdf, pdfStream, pdfText } from '../../support/documents';
import { binary, sharedN8n } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';

test("a PDF's form values and embedded XML are read", async () => {
	const content = pdf([pdfText('Order')], {
		catalog: '/AcroForm<</Fields[3 0 R]>>/Names<</EmbeddedFiles<</Names[(factur-x.xml) 4 0 R]>>>>',
		page: '/Annots[3 0 R]',
		objects: [
			'<</Type/Annot/Rect[0 0 99 20]/Subtype/Widget/FT/Tx/T(Amount)/V(99.00)>>',
			'<</Type/Filespec/F(factur-x.xml)/EF<</F 5 0 R>>>>',
			pdfStream('<Total>99.00</Total>'),
		],
	});
	const mail = sampleMail('Order', { files: [{ name: 'order.pdf', content }] });
	const parameters = { operation: 'parse', options: { readAttachments: true } };
	const n8n = await sharedN8n();

	const run = await n8n.run(
		[{ type: 'mailroom', parameters }],
		[{ json: {}, binary: { data: binary(mail, 'order.eml') } }],
	);

	expect(run.json()).toMatchObject([
		{
			attachmentText:
				'--- order.pdf ---\nOrder\nAmount: 99.00\n\n--- order.pdf/factur-x.xml ---\n<Total>99.00</Total>',
			unreadAttachments: [],
		},
	]);
});
